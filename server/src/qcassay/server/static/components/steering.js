// Cancelling, resuming and retrying a study.

import { redraw } from "../address.js";
import { post } from "../api.js";
import { count } from "../format.js";
import { maySteer } from "../session.js";
import { action } from "./controls.js";
import { hasEnded } from "./states.js";

export function steeringButtons(path, study) {
  const steer = (label, verb) => maySteer(study) && action(label, () => post(`${path}/${verb}`).then(redraw));
  if (!hasEnded(study)) return steer("Cancel", "cancel");
  if (study.state === "cancelled") return steer("Resume", "retry");
  return study.counts.failed > 0 && steer(`Retry ${count(study.counts.failed)} failed`, "retry");
}
