import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../parts/action.ts";
import { Failure } from "../parts/small.tsx";
import { signIn } from "../session.ts";

export function SignIn({ note }: { note: string | undefined }): VNode {
  const { isBusy, failure, run } = useAction();
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    document.title = "Sign in · drover";
    input.current?.focus();
  }, []);
  const submit = (event: Event): void => {
    event.preventDefault();
    run(() => signIn(input.current?.value.trim() ?? ""));
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1 class="brand">drover</h1>
        <p>
          Run <code>drover ui</code> to be signed in, or paste a token.
        </p>
        <label for="token">Token</label>
        <input ref={input} id="token" type="password" autocomplete="off" required />
        <Failure text={failure ?? note} />
        <button type="submit" class="primary" aria-disabled={isBusy}>
          Sign in
        </button>
        <p class="dim">
          An admin makes one with <code>drover token create NAME --role viewer</code>
        </p>
      </form>
    </main>
  );
}
