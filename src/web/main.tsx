import { render } from "preact";
import { App } from "./app.tsx";
import { handleKey } from "./keys.ts";
import { applyTheme } from "./parts/theme.tsx";
import { redeemTicket, type Session, storedSession, watchSession } from "./session.ts";
import { SignIn } from "./views/sign-in.tsx";

let session = storedSession();

function draw(): void {
  const { secret, note } = session;
  render(secret ? <App key={secret} secret={secret} hash={location.hash} /> : <SignIn note={note} />, document.body);
}

async function follow(): Promise<void> {
  await redeemTicket();
  draw();
}

applyTheme();
watchSession((latest: Session) => {
  session = latest;
  draw();
});
addEventListener("hashchange", follow);
addEventListener("keydown", handleKey);
void follow();
