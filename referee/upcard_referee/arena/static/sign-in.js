// What the page shows to somebody who is not signed in.

import { fill, html, panel } from "../static/dom.js";
import { call } from "./api.js";

const page = (...children) =>
  html("div.stack.narrow", html("h1", "Sign in"), panel(null, children));

/** No form is shown, so that nobody types a token where others on the network could read it. */
export function insecurePage(httpsPort) {
  const url = `https://${location.hostname}:${httpsPort}/account/`;
  return page(
    html("p", "This connection is not encrypted, so you cannot sign in here."),
    httpsPort
      ? html("p", html("a.button.primary", { href: url }, "Go to the encrypted site"))
      : html(
          "p.soft",
          "Use the https:// address that the organizer gave you, if there is one. Otherwise send your bot with ",
          html("code", "upcard submit"),
          ".",
        ),
  );
}

export function signInPage(signedIn, remark) {
  const problem = html("p.bad", { role: "alert" }, remark);
  // The field has no name, so that the token cannot end up in a URL.
  const token = html("input", { id: "token", type: "password", required: true, autofocus: true });
  async function send(event) {
    event.preventDefault();
    try {
      await call("session", { method: "POST", body: token.value });
      signedIn(await call("state"));
    } catch (error) {
      fill(problem, error.message);
    }
  }
  return page(
    html(
      "form.stack",
      { onsubmit: send },
      html("label", { for: "token" }, "Paste the token that the organizer gave you."),
      token,
      html("button.primary", "Sign in"),
      problem,
    ),
  );
}
