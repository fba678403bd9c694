import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const CLIENT = { client_id: "capstan", client_secret: "a secret: with+signs/in=it" };

/** The library's own pages fetch a font from another host. */
const LOGIN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
  <form method="post"><label>User <input name="user"></label>
  <button>Log in</button><button name="cancel" value="1">Cancel</button></form>`;

/**
 * A real OpenID provider on loopback, where the user `x` is `x@example.com` and in `groups[x]`.
 * To a browser `localhost` is another site than Capstan's `127.0.0.1`, so SameSite applies on the way back.
 */
export async function startOpenId(capstanUrl: string, groups: Record<string, string[]> = {}) {
  const server = createServer();
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  const issuer = `http://localhost:${(server.address() as AddressInfo).port}`;
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [`${capstanUrl}/sso/callback`] }],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()], long: { sameSite: "lax" } },
    claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groups[sub] }),
    }),
    renderError: (context, error) => {
      context.body = error;
    },
  });
  const answer = provider.callback();
  server.on("request", (request, response) =>
    request.url?.startsWith("/interaction/") ? logIn(provider, request, response) : answer(request, response),
  );
  return issuer;
}

async function logIn(provider: Provider, request: IncomingMessage, response: ServerResponse) {
  if (request.method === "GET") return response.setHeader("content-type", "text/html").end(LOGIN_PAGE);
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
  const accountId = form.get("user") ?? "";
  const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
  grant.addOIDCScope("openid email profile groups");
  const consent = { grantId: await grant.save() };
  return provider.interactionFinished(request, response, { login: { accountId }, consent });
}
