// The cost–success chart, with the control that plans for a budget.

import { amend } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { TIME_UNITS, timeUnit } from "../format.js";
import { inPageWords } from "../options.js";
import { field, input, number, select } from "./controls.js";
import { figureCard } from "./figure.js";
import { withBudget } from "./ranking_options.js";
import { problem } from "./states.js";

const INVITATION = "Move the slider, or type a budget, to see what it buys.";
const NAMES = [
  { name: "budget_cpu_seconds", label: "CPU time" },
  { name: "budget_tasks", label: "For tasks" },
];
export const NO_BUDGET = { budget_cpu_seconds: null, budget_tasks: null };

export function budgetCard(costs, link, { path, query, signal }) {
  // The slider runs over the logarithm of one task's budget. Its margins outlast rounding to three digits.
  const [min, max] = [1.01 * costs.least_cpu_seconds, 1.2 * costs.most_cpu_seconds].map(Math.log10);
  const slider = input("budget", { type: "range", min: 0, max: 100 });
  const amount = number("amount", { min: 0, placeholder: "none" });
  const unit = select("time_unit", Object.keys(TIME_UNITS));
  const tasks = number("tasks", { min: 1, step: 1, required: true, value: query.budget_tasks ?? costs.tasks });
  const plan = h("div.plan", { role: "status" }, INVITATION);

  const typedSeconds = () => amount.value * TIME_UNITS[unit.value];
  const sliderSeconds = () => tasks.value * 10 ** (min + ((max - min) * slider.value) / 100);
  const moveSlider = () =>
    (slider.value = typedSeconds() > 0 ? (100 * (Math.log10(typedSeconds() / tasks.value) - min)) / (max - min) : 100);

  /** In the largest unit that keeps it exact. */
  function type(seconds) {
    const isExact = (each) => Number((seconds / TIME_UNITS[each]).toPrecision(6)) * TIME_UNITS[each] === seconds;
    unit.value = isExact(timeUnit(seconds)) ? timeUnit(seconds) : "seconds";
    amount.value = unit.value === "seconds" ? seconds : Number((seconds / TIME_UNITS[unit.value]).toPrecision(6));
    slider.ariaValueText = `${amount.value} CPU ${unit.value}`;
  }

  // The address, and so the report, has the budget that the controls show, or none if that gives no plan.
  async function withoutPlan(reason) {
    amend(path, NO_BUDGET);
    fill(plan, reason);
    await card.show(costs.figure);
  }

  // One request at a time, always for the latest budget.
  let [asking, outdated] = [false, false];
  async function replan() {
    outdated = true;
    if (asking) return;
    asking = true;
    while (outdated && !signal.aborted) {
      outdated = false;
      if (!amount.value) await withoutPlan(INVITATION);
      else if (!amount.validity.valid || !tasks.validity.valid)
        await withoutPlan(problem("Give a time that is not negative, and a whole number of tasks."));
      else await ask({ budget_cpu_seconds: typedSeconds(), budget_tasks: tasks.value });
    }
    asking = false;
  }

  async function ask(budget) {
    amend(path, budget);
    try {
      const answer = await get(`${path}/figures/answer`, withBudget({ ...query, ...budget }));
      fill(plan, answer.costs.plan);
      await card.show(answer.costs.figure);
    } catch (error) {
      if (!signal.aborted) await withoutPlan(problem(inPageWords(error.message, NAMES)));
    }
  }

  slider.addEventListener("input", () => {
    if (!tasks.reportValidity()) return;
    type(roundedTime(sliderSeconds()));
    replan();
  });
  function onchange() {
    moveSlider();
    replan();
  }
  if (query.budget_cpu_seconds) type(Number(query.budget_cpu_seconds));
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

/** To three digits of its natural unit. */
function roundedTime(seconds) {
  const unit = TIME_UNITS[timeUnit(seconds)];
  return Number((seconds / unit).toPrecision(3)) * unit;
}
