import { useState } from "preact/hooks";
import { messageOf } from "../../runtime/log.ts";

/** Something that a button starts, which takes a while and may fail. */
export function useAction(): { isBusy: boolean; failure?: string; run(work: () => Promise<unknown>): void } {
  const [state, setState] = useState<{ isBusy: boolean; failure?: string }>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error) => setState({ isBusy: false, failure: messageOf(error) }),
    );
  };
  return { ...state, run };
}
