// The REST API's reference, drawn from its OpenAPI document.

import { card, heading } from "../components/layout.js";
import { table } from "../components/table.js";
import { fill, h } from "../dom.js";

export async function apiView() {
  const { info, paths, components } = await (await fetch("openapi.json")).json();
  const operations = Object.entries(paths).flatMap(([path, verbs]) =>
    Object.entries(verbs).map(([verb, operation]) => ({ path, verb: verb.toUpperCase(), ...operation })),
  );
  const groups = Map.groupBy(operations, ({ tags }) => tags[0]);
  const about = prose(`Send \`Authorization: Bearer <token>\`. ${info.description}`);
  return [
    heading("REST API", about, h("a.button", { href: "openapi.json" }, "OpenAPI document")),
    [...groups].map(([tag, group]) => card(tag[0].toUpperCase() + tag.slice(1), h("div", group.map(operationOf)))),
  ];

  function operationOf({ verb, path, summary, description, parameters = [], requestBody, responses, "x-role": role }) {
    const bodies = (content = {}) =>
      Object.entries(content).map(([type, { schema }]) => h("div", `${type} `, typeOf(schema)));
    const title = [h("code.verb", verb), h("code", path), h("span.quiet", summary, role && ` · ${role}`)];
    return folded(title, () => [
      description && h("p", prose(description)),
      parameters.length > 0 &&
        fields(parameters.map((each) => [`${each.name} (${each.in})`, each.schema, each.required])),
      requestBody && [h("h3", "Body"), bodies(requestBody.content)],
      Object.entries(responses).map(
        ([status, { content }]) => status < 400 && [h("h3", `Response ${status}`), bodies(content)],
      ),
    ]);
  }

  function fields(rows) {
    const cells = ([name, schema, required]) => [
      h("code", name),
      typeOf(schema),
      [
        required && "Required. ",
        prose(schema.description ?? ""),
        schema.default != null && ` Default: ${JSON.stringify(schema.default)}.`,
      ],
    ];
    return table(["Name", "Type", "Notes"], rows.map(cells));
  }

  function typeOf(schema = {}) {
    if (schema.anyOf) return schema.anyOf.map((each, index) => [index > 0 && " or ", typeOf(each)]);
    if (schema.enum) return schema.enum.join(", ");
    if (schema.items) return ["list of ", typeOf(schema.items)];
    if (!schema.$ref) return schema.type;
    const name = schema.$ref.split("/").pop();
    const { description = "", properties = {}, required = [] } = components.schemas[name];
    const rows = Object.entries(properties).map(([key, each]) => [key, each, required.includes(key)]);
    return folded(name, () => [h("p", prose(description)), fields(rows)]);
  }
}

/** Its content is made when it is opened, since schemas nest deeply. */
function folded(title, content) {
  const body = h("div.stack");
  return h("details.folded", { ontoggle: () => body.firstChild || fill(body, content()) }, h("summary", title), body);
}

const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
