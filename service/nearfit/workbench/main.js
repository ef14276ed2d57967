import { startData } from "./data.js";
import { startModels } from "./model.js";

await startData();
await startModels();
