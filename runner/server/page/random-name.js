/** For an address or an id. Browsers offer crypto.randomUUID only over HTTPS. */
export const randomName = () =>
  [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("");
