import { admitted } from "./api.js";
import { startData } from "./data.js";
import { startModels } from "./model.js";

startData();
// Someone who declines to give a key is not asked a second time.
admitted.then(startModels);
