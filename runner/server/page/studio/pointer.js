// A click or a drag is lost if the page moves, or is drawn again, while the button is down.

let isDown = false;
/** @type {(() => void)[]} */
const waiting = [];

function press() {
  isDown = true;
}

function release() {
  isDown = false;
  // After the click that follows.
  for (const resume of waiting.splice(0)) setTimeout(resume);
}

addEventListener("pointerdown", press, true);
// A menu that opens under the pointer keeps its release from the page.
for (const type of ["pointerup", "pointercancel", "keydown"]) addEventListener(type, release, true);
addEventListener("pointermove", ({ buttons }) => buttons || release(), true);
addEventListener("blur", release);

/** Wait for it before showing something that the person did not just ask for. */
export async function pointerReleased() {
  while (isDown) await new Promise((resume) => waiting.push(() => resume(null)));
}
