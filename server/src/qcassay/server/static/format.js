// Numbers and times in words.

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;

export const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");

export const words = (name) => name.replaceAll("_", " ");

export const formula = (hill) => hill.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]);

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const TIME_UNITS = { seconds: 1, minutes: 60, hours: 3600, days: 86400 };

export const timeUnit = (seconds) =>
  Object.keys(TIME_UNITS).findLast((unit) => seconds >= 2 * TIME_UNITS[unit]) ?? "seconds";

export function duration(seconds) {
  const unit = timeUnit(seconds);
  return `${(seconds / TIME_UNITS[unit]).toLocaleString("en", { maximumSignificantDigits: 2 })} ${unit}`;
}
