// The cost–success chart, with the control that plans for a budget.

import { hrefWith } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { TIME_UNITS, timeUnit } from "../format.js";
import { field, input, number, select } from "./controls.js";
import { figureCard } from "./figure.js";
import { withBudget } from "./ranking_options.js";
import { problem } from "./states.js";

export function budgetCard(costs, link, { path, query, signal }) {
  // The slider runs over the logarithm of one task's budget. Its margins outlast rounding to three digits.
  const [min, max] = [1.01 * costs.least_cpu_seconds, 1.2 * costs.most_cpu_seconds].map(Math.log10);
  const slider = input("budget", { type: "range", min: 0, max: 100 });
  const amount = number("amount", { min: 0, required: true });
  const unit = select("time_unit", Object.keys(TIME_UNITS));
  const tasks = number("tasks", { min: 1, step: 1, required: true, value: query.budget_tasks ?? costs.tasks });
  const plan = h("div.plan", { role: "status" }, "Move the slider, or type a budget, to see what it buys.");

  const typedSeconds = () => amount.value * TIME_UNITS[unit.value];
  const sliderSeconds = () => tasks.value * 10 ** (min + ((max - min) * slider.value) / 100);
  const moveSlider = () => (slider.value = (100 * (Math.log10(typedSeconds() / tasks.value) - min)) / (max - min) || 0);

  function type(seconds) {
    unit.value = timeUnit(seconds);
    amount.value = Number((seconds / TIME_UNITS[unit.value]).toPrecision(3));
    slider.ariaValueText = `${amount.value} CPU ${unit.value}`;
  }

  // One request at a time, always for the latest budget.
  let [asking, outdated] = [false, false];
  async function replan() {
    outdated = true;
    if (asking) return;
    asking = true;
    while (outdated && !signal.aborted) {
      outdated = false;
      const budget = { budget_cpu_seconds: typedSeconds(), budget_tasks: tasks.value };
      try {
        const answer = await get(`${path}/figures/answer`, withBudget({ ...query, ...budget }));
        fill(plan, answer.costs.plan);
        await card.show(answer.costs.figure);
        if (!outdated && !signal.aborted) history.replaceState(null, "", hrefWith(budget));
      } catch (error) {
        fill(plan, problem(error.message));
      }
    }
    asking = false;
  }

  slider.addEventListener("input", () => {
    if (!tasks.reportValidity()) return;
    type(sliderSeconds());
    replan();
  });
  function onchange() {
    if (!amount.reportValidity() || !tasks.reportValidity()) return;
    moveSlider();
    replan();
  }
  type(Number(query.budget_cpu_seconds ?? tasks.value * 10 ** max));
  moveSlider();

  const typed = h(
    "div.filters",
    { onchange },
    field("CPU time", amount),
    field("Unit", unit),
    field("For tasks", tasks),
  );
  const card = figureCard(costs.figure, link, h("div.budget", h("div.row", field("Budget", slider), typed), plan));
  if (query.budget_cpu_seconds) replan();
  return card;
}
