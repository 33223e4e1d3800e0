import { redraw } from "../address.js";
import { checkbox, field, form, input } from "../components/controls.js";
import { problem } from "../components/states.js";
import { h } from "../dom.js";
import { signIn } from "../session.js";

export async function signInView({ refusal }) {
  async function submit(data) {
    await signIn(data.get("token").trim(), data.has("remember"));
    redraw();
  }
  const hint = [
    "It is in the file ",
    h("code", "token"),
    " in the server's data folder, or ask whoever runs the server.",
  ];
  return h(
    "section.card.sign-in",
    h("h1", "Sign in"),
    h("p.quiet", "Find out which method to use for your problem, on your budget."),
    refusal && problem(`That link did not sign you in. It works once, and for 15 minutes (${refusal.message}).`),
    form(
      "Sign in",
      submit,
      field("Token", input("token", { type: "password", required: true }), hint),
      checkbox("Keep me signed in on this computer", "remember"),
    ),
  );
}
