// The microphone button, and the spoken conversation that it starts.

import { token, urlOf } from "./api.js";
import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";
import { openSound } from "./sound.js";

/** `beginTurn(text)` gives `{handleEvent(event), close(wasStopped)}`. `express(doing)` moves the avatar. */
export function microphone({ address, beginTurn, express }) {
  const button = iconButton("microphone", "Talk", () => (call ? hangUp() : start()), "quiet microphone");
  const status = h("span"), problem = h("p", { class: "note danger", role: "alert" });
  const stopButton = h("button", { type: "button", class: "button", onclick: () => (stop(), button.focus()) }, "Stop the answer");
  const bar = h("p", { class: "note talk" }, status, stopButton);
  let call;

  // It is not a live region: a screen reader would speak into the open microphone.
  function draw(doing) {
    const isAnswering = Boolean(call?.turn || call?.isSpeaking);
    if (!isAnswering && document.activeElement === stopButton) button.focus();
    [bar.hidden, stopButton.hidden] = [!call, !isAnswering];
    button.setAttribute("aria-pressed", Boolean(call));
    button.title = call ? "Turn the microphone off" : "Talk";
    fill(status, doing ?? (call?.isSpeaking ? "Speaking" : isAnswering ? "Thinking" : "Listening. Say something, then pause."));
    if (call) express(call.isSpeaking ? "talking" : isAnswering ? "thinking" : null);
  }

  async function start() {
    const own = (call = {}), ifOpen = (work) => (value) => call === own && work(value);
    fill(problem);
    draw("Waiting for the microphone");
    try {
      own.sound = await openSound({
        // The microphone must never stay open behind another view.
        onSamples: ifOpen((samples) => (button.isConnected ? own.isReady && own.socket.send(samples) : hangUp())),
        onSilent: ifOpen(() => ((own.isSpeaking = false), draw())),
        onUnplugged: ifOpen(() => hangUp("The microphone was disconnected.")),
      });
    } catch (error) {
      return call === own && hangUp(error.message);
    }
    if (call !== own) return own.sound.close();
    draw("Getting ready");
    own.socket = Object.assign(new WebSocket(urlOf(`${address}/voice`).replace("http", "ws")), {
      binaryType: "arraybuffer",
      onopen: () => own.socket.send(JSON.stringify({ token: token() })),
      onmessage: ifOpen(({ data }) => (typeof data === "string" ? handleEvent(JSON.parse(data)) : own.sound.play(data))),
      onclose: ifOpen(({ code }) => hangUp(code === 1008 ? problem.textContent : "The connection was lost, so the microphone is off.")),
    });
  }

  function handleEvent(event) {
    if (event.type === "ready") (call.isReady = true), draw();
    else if (event.type === "hearing") draw("Hearing you");
    else if (event.type === "transcribing") draw("Making out what you said");
    else if (event.type === "heard") fill(problem), (call.turn = beginTurn(event.text)), draw();
    else if (event.type === "speech") (call.isSpeaking = true), draw();
    else if (event.type === "hush") hush();
    else if (event.type === "turn-end") call.turn?.close(true), (call.turn = null), draw();
    else if (event.type === "problem") {
      fill(problem, event.message);
      draw();
      if (event.code === "invalid_api_key") dispatchEvent(new CustomEvent("signed-out", { detail: event.message }));
    } else if (call.turn) call.turn.handleEvent(event);
    else if (event.type === "notice") draw(event.message);
    else if (event.type === "progress") draw(event.task + (event.total ? ` (${Math.floor((100 * event.done) / event.total)}%)` : ""));
  }

  function hush() {
    call.sound.hush();
    call.isSpeaking = false;
    draw();
  }

  function stop() {
    if (!call?.isReady) return;
    call.socket.send(JSON.stringify({ type: "stop" }));
    hush();
  }

  function hangUp(why) {
    const { socket, sound, turn } = call;
    call = null;
    socket?.close();
    sound?.close();
    turn?.close(!why);
    fill(problem, why);
    express(null);
    draw();
  }

  /** The agent's file may gain or lose its voice while the page is open. */
  function offer(hasVoice) {
    button.hidden = !hasVoice && !call;
  }

  draw();
  return { button, notes: [problem, bar], stop, offer, isOn: () => Boolean(call) };
}
