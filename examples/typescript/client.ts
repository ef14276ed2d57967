// Upload, fit and predict, with types made from the server's /openapi.json. Run `npm start`.

import { readFile } from "node:fs/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./nearfit.js";

type Schemas = components["schemas"];

const { NEARFIT_URL = "http://127.0.0.1:8000", NEARFIT_KEY } = process.env;
const client = createClient<paths>({
  baseUrl: NEARFIT_URL,
  headers: NEARFIT_KEY ? { Authorization: `Bearer ${NEARFIT_KEY}` } : {},
});

function dataOf<Data>({ data, error }: { data?: Data; error?: Schemas["Problem"] }): Data {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

dataOf(await client.PUT("/v1/datasets/{name}", {
  params: { path: { name: "homes" } },
  headers: { "Content-Type": "text/csv" },
  body: await readFile("../homes.csv", "utf8"),
  bodySerializer: (csv) => csv, // The default would write it as a JSON string.
}));

const fit: Schemas["LinearFit"] = {
  name: "price", dataset: "homes", target: "price", kind: "linear", features: ["area", "age"],
};
dataOf(await client.POST("/v1/models", { body: fit }));

const reply = dataOf(await client.POST("/v1/models/{model}/predict", {
  params: { path: { model: fit.name } },
  body: { rows: [{ area: 90, age: 15 }], interval: 0.95 },
}));
// The types also cover CSV, which comes only when Accept asks for it.
if (typeof reply === "string") throw new Error("Expected JSON.");
console.log(JSON.stringify({ price: reply.predictions[0], interval: reply.intervals?.[0] }));
