// The REST API's reference, drawn from its OpenAPI document.

import { switcher } from "../components/controls.js";
import { card, heading } from "../components/layout.js";
import { table } from "../components/table.js";
import { fill, h, prose } from "../dom.js";
import { capitalised } from "../format.js";
import { openApi } from "../options.js";

const FIRST_GROUPS = ["studies", "calculations", "rankings", "races", "tables", "surfaces", "using surfaces"];

export async function apiView() {
  const { info, paths, components } = await openApi();
  const operations = Object.entries(paths).flatMap(([path, verbs]) =>
    Object.entries(verbs).map(([verb, operation]) => ({ path, verb: verb.toUpperCase(), ...operation })),
  );
  const place = ({ tags }) => (FIRST_GROUPS.includes(tags[0]) ? FIRST_GROUPS.indexOf(tags[0]) : FIRST_GROUPS.length);
  const groups = Map.groupBy(
    operations.toSorted((a, b) => place(a) - place(b)),
    ({ tags }) => tags[0],
  );
  const about = prose(`Send \`Authorization: Bearer <token>\`. ${info.description}`);
  return [
    heading("REST API", about, h("a.button", { href: "openapi.json" }, "OpenAPI document")),
    firstCall(components.schemas.Submission.examples[0]),
    [...groups].map(([tag, group]) => card(capitalised(tag), h("div", group.map(operationOf)))),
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
    if (schema.allOf) return schema.allOf.map((each, index) => [index > 0 && " and ", typeOf(each)]);
    if (schema.enum) return schema.enum.join(", ");
    if (schema.items) return ["list of ", typeOf(schema.items) ?? "values"];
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

function firstCall(study) {
  const server = new URL(".", location).href.replace(/\/$/, "");
  const lines = Object.entries(study).map(
    ([key, value]) => `  "${key}": ${JSON.stringify(value).replaceAll("},{", "},\n    {")}`,
  );
  const body = `{\n${lines.join(",\n")}\n}`;
  const curl = [
    `curl ${server}/v1/studies \\`,
    `  --header @<(echo "Authorization: Bearer $QCASSAY_TOKEN") \\`,
    `  --header 'Content-Type: application/json' --data '${body}'`,
  ];
  const python = [
    "from qcassay.client import Client",
    "",
    `study = ${body}`,
    `with Client("${server}") as client:`,
    "    receipt = client.studies.submit(study)",
    "    client.studies.wait(receipt.id)",
    "    print(client.rankings.of_study(receipt.id).recommendation)",
  ];
  const code = (text) => h("pre", { tabindex: 0 }, text.join("\n"));
  return card(
    "A first call",
    h(
      "p",
      prose(
        "With your token in `QCASSAY_TOKEN`, this submits a study and gives its `id`. Once it has finished, `GET /v1/studies/{id}/ranking` has the answer.",
      ),
    ),
    switcher("Language", { curl: code(curl), Python: code(python) }),
  );
}
