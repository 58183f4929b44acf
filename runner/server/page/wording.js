// Names, numbers and times as people say them.

/** "order_id" and "orderId" become "Order id". */
export function label(name) {
  const words = name.replace(/([a-z])([A-Z])(?![A-Z])/g, (_, a, b) => `${a} ${b.toLowerCase()}`).replace(/[_-]+/g, " ").trim();
  return words ? words[0].toUpperCase() + words.slice(1) : name;
}

export const number = (value) => value.toLocaleString();
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Only a customer's id is vouched for. A visitor's is random, and tells the reader nothing. */
export function person(user) {
  if (user?.startsWith("website:visitor-")) return "Website visitor (not signed in)";
  return user?.replace(/^website:customer-(.*)/s, (_, id) => `Customer ${id} (signed in)`) || "Owner";
}

export const when = (time) => new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** Neither an unknown price nor rounding may make something look free. */
export function cost({ costUSD, costIsFloor } = {}) {
  if (costUSD == null || (costIsFloor && !costUSD)) return "Unknown";
  if (costUSD > 0 && costUSD < 0.0001) return costIsFloor ? "Unknown" : "under $0.0001";
  const digits = costUSD > 0 && costUSD < 0.1 ? 4 : 2;
  return `${costIsFloor ? "at least " : ""}$${costUSD.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}
