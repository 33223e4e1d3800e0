// Numbers and times in words.

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;

export const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");

export const words = (name) => name.replaceAll("_", " ");

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const inScript = (text, digits) => text.replace(/\d/g, (digit) => digits[digit]);

export function formula(hill, charge = 0) {
  const size = Math.abs(charge) > 1 ? inScript(String(Math.abs(charge)), "⁰¹²³⁴⁵⁶⁷⁸⁹") : "";
  return `${inScript(hill, "₀₁₂₃₄₅₆₇₈₉")}${size}${charge > 0 ? "⁺" : charge < 0 ? "⁻" : ""}`;
}

/** A molecule with all that decides its electronic state. */
export const species = ({ formula: hill, charge, multiplicity }) =>
  `${formula(hill, charge)}, charge ${rounded(charge)}, ${multiplicity ? `multiplicity ${multiplicity}` : "lowest spin state"}`;

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const TIME_UNITS = { seconds: 1, minutes: 60, hours: 3600, days: 86400 };

export const timeUnit = (seconds) =>
  Object.keys(TIME_UNITS).findLast((unit) => seconds >= 2 * TIME_UNITS[unit]) ?? "seconds";

export function duration(seconds) {
  const unit = timeUnit(seconds);
  return `${(seconds / TIME_UNITS[unit]).toLocaleString("en", { maximumSignificantDigits: 2 })} ${unit}`;
}
