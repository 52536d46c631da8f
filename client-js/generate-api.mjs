// Writes src/studio/api-types.d.ts from the hub's OpenAPI document: each model, and `Routes`. It is not committed.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "json-schema-to-typescript";

const root = join(import.meta.dirname, "..");
const print = "import json; from tabwire.app.routes import openapi; print(json.dumps(openapi()))";
const text = execFileSync(join(root, ".venv/bin/python"), ["-c", print], {
  env: { ...process.env, PYTHONPATH: join(root, "hub") },
  encoding: "utf8",
  maxBuffer: Number.POSITIVE_INFINITY,
});

// A title would make a named type of every field, and a schema with no constraint would become an object.
const NOTES = ["description", "default", "title"];
function plain(schema) {
  if (typeof schema !== "object") return schema;
  if (schema.$ref) return { $ref: schema.$ref };
  if (Object.keys(schema).every((key) => NOTES.includes(key))) return { tsType: "unknown" };
  const { title: _title, minItems: _least, maxItems: _most, prefixItems, ...rest } = schema;
  for (const key of ["items", "additionalProperties"]) if (rest[key]) rest[key] = plain(rest[key]);
  for (const key of ["anyOf", "oneOf", "allOf"]) if (rest[key]) rest[key] = rest[key].map(plain);
  if (rest.patternProperties)
    return { type: "object", additionalProperties: plain(Object.values(rest.patternProperties)[0]) };
  if (rest.properties) rest.properties = mapped(rest.properties, plain);
  return prefixItems ? { ...rest, items: prefixItems.map(plain), minItems: prefixItems.length } : rest;
}
const mapped = (record, change) => Object.fromEntries(Object.entries(record).map(([key, part]) => [key, change(part)]));
const record = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });

function route({ parameters = [], requestBody, responses }) {
  const given = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
  const required = parameters.filter((parameter) => parameter.required).map(({ name }) => name);
  const sent = requestBody?.content["application/json"]?.schema;
  const success = Object.entries(responses).find(([status]) => status.startsWith("2"))?.[1];
  return record({
    given: record(
      { ...given, body: sent ?? { tsType: "FormData | Blob" } },
      requestBody?.required ? [...required, "body"] : required,
    ),
    reply: success?.content?.["application/json"]?.schema ?? {},
  });
}

const { paths, components } = JSON.parse(text.replaceAll("#/components/schemas/", "#/$defs/"));
const routes = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, route(operation)]),
);
const schema = { ...plain(record(Object.fromEntries(routes))), $defs: mapped(components.schemas, plain) };
const bannerComment = "// Generated from the hub's OpenAPI document by generate-api.mjs. Do not edit.";
const types = await compile(schema, "Routes", { bannerComment, additionalProperties: false, format: false });
writeFileSync(join(import.meta.dirname, "src/studio/api-types.d.ts"), types);
