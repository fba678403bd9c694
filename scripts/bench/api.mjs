// Fails on any error. A decision that refuses a call is an answer, whatever its status.
export async function send(method, url, secret, body) {
  const reply = await fetch(url, {
    method,
    headers: { authorization: `Bearer ${secret}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await reply.json();
  if (!reply.ok && !answer.decision) throw new Error(`${method} ${url}: ${JSON.stringify(answer)}`);
  return answer;
}

export const api = (method, path, body) =>
  send(method, `${process.env.CAPSTAN_URL}/api${path}`, process.env.CAPSTAN_TOKEN, body);
