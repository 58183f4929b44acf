// One conversation's calls to the server. They are tried again until they succeed or are refused for good.

// The server writes at least every 15 seconds.
const SILENCE_MS = 45000;
const MAX_PAUSE_SECONDS = 15;

export class Connection {
  #closed = new AbortController();
  #stream = null;
  #isSending = false;

  /** `credentials` gives those of the moment, since a site may renew its token. */
  constructor(address, credentials) {
    this.address = address;
    this.credentials = credentials;
  }

  get isClosed() {
    return this.#closed.signal.aborted;
  }

  close() {
    this.#closed.abort();
    this.stopFollowing();
  }

  /** Throws an error whose `status` is missing if the server was not reached. */
  async post(route, body, signal = AbortSignal.timeout(SILENCE_MS)) {
    const options = { method: "POST", body: JSON.stringify({ ...this.credentials(), ...body }), credentials: "omit", signal };
    const response = await fetch(`${this.address}/${route}`, options);
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({}));
    const { status, headers } = response;
    const isFinal = Boolean(error) && status < 500 && status !== 429;
    throw Object.assign(new Error(error?.message), { status, code: error?.code, isFinal, wait: Number(headers.get("retry-after")) });
  }

  #pause(failures, error) {
    const seconds = error?.wait || Math.min(MAX_PAUSE_SECONDS, 2 ** failures / 4);
    return new Promise((resolve) => setTimeout(resolve, seconds * (1000 + 500 * Math.random())));
  }

  /** Sends the outbox in order, one message at a time. `refused` says whether to go on. */
  async deliver({ next, sent, delayed, refused }) {
    if (this.#isSending) return;
    this.#isSending = true;
    for (let message, failures = 0; !this.isClosed && (message = next()); ) {
      try {
        const { id } = await (await this.post("messages", { id: message.id, text: message.text })).json();
        if (!this.isClosed) sent(message, id);
        failures = 0;
      } catch (error) {
        if (this.isClosed || (error.isFinal && !refused(message, error))) break;
        if (error.isFinal) continue;
        delayed();
        await this.#pause(++failures, error);
      }
    }
    this.#isSending = false;
  }

  /** Each connection begins with the whole transcript, so nothing is missed between two. */
  async follow(handle, refused) {
    if (this.#stream || this.isClosed) return;
    const stream = (this.#stream = { request: null });
    for (let failures = 0; this.#stream === stream; ) {
      let error;
      try {
        await this.#read((stream.request = new AbortController()), (event) => {
          failures = 0;
          if (this.#stream === stream) handle(event);
        });
      } catch (thrown) {
        error = thrown;
      }
      if (this.#stream === stream && error?.isFinal) {
        this.#stream = null;
        return refused(error);
      }
      await this.#pause(++failures, error);
    }
  }

  stopFollowing() {
    this.#stream?.request.abort();
    this.#stream = null;
  }

  async #read(request, handle) {
    let timer, rest = "";
    const expectMore = () => (clearTimeout(timer), (timer = setTimeout(() => request.abort(), SILENCE_MS)));
    try {
      expectMore();
      const reader = (await this.post("events", {}, request.signal)).body.pipeThrough(new TextDecoderStream()).getReader();
      for (let piece; !(piece = await reader.read()).done; expectMore()) {
        const lines = (rest + piece.value).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith("data: ")) handle(JSON.parse(line.slice(6)));
      }
    } finally {
      clearTimeout(timer);
    }
  }
}
