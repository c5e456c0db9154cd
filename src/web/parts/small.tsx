// The small pieces that every view is made of.
import ms from "ms";
import type { ComponentChildren, VNode } from "preact";
import { useContext } from "preact/hooks";
import { hashOfObject } from "../../resources/dashboard.ts";
import { shortHash } from "../../resources/history.ts";
import { DEFAULT_NAMESPACE, type ObjectRef } from "../../resources/object.ts";
import type { Meter, Tone } from "../../resources/screens.ts";
import { Around } from "../context.ts";

const NEARLY_FULL = 0.9;

export function numeral(count: number): string {
  return count.toLocaleString("en");
}

/** Each tone has a shape too, for those who do not tell the colours apart. */
export function Mark({ tone }: { tone: Tone }): VNode {
  return <span class={`mark ${tone}`} aria-hidden="true" />;
}

export function State({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <span class="state">
      <Mark tone={tone} />
      {children}
    </span>
  );
}

export function Age({ time }: { time: string | number }): VNode {
  const date = new Date(time);
  return (
    <time dateTime={date.toISOString()} title={date.toString()}>
      {ms(Math.max(1000, useContext(Around).now - date.getTime()))}
    </time>
  );
}

export function Revision({ of }: { of: string | undefined }): VNode {
  return <code title={of}>{shortHash(of)}</code>;
}

/** `isRow` makes it a stop of the keys j and k. */
export function ObjectLink({ to, withKind, isRow }: { to: ObjectRef; withKind?: true; isRow?: true }): VNode {
  const { kind, name, namespace = DEFAULT_NAMESPACE } = to;
  return (
    <a href={hashOfObject(to)} data-row={isRow}>
      {withKind && <span class="dim">{kind} </span>}
      {namespace !== DEFAULT_NAMESPACE && <span class="dim">{namespace}/</span>}
      {name}
    </a>
  );
}

export function Gauge({ meter: { label, text, share } }: { meter: Meter }): VNode {
  if (share === undefined) return <span title={`${label} has no cap`}>{text}</span>;
  return (
    <span class="gauge" title={`${label}: ${Math.round(share * 100)}% in use`}>
      <span>{text.replace("/", " / ")}</span>
      <span class="track">
        <span class={share >= NEARLY_FULL ? "warn" : "busy"} style={{ width: `${Math.min(share, 1) * 100}%` }} />
      </span>
    </span>
  );
}

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  tone?: Tone;
  children: ComponentChildren;
}): VNode {
  return (
    <section class={props.tone ? `card toned ${props.tone}` : "card"} aria-label={props.title}>
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <p>{title}</p>
      {children && <p class="dim">{children}</p>}
    </div>
  );
}

export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const given = Object.entries(of).filter(([, value]) => value);
  return (
    <dl class="facts">
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Lines({ of, class: name }: { of: string[]; class: string }): VNode {
  return (
    <ul class={name}>
      {of.map((line, index) => (
        <li key={index}>{line}</li>
      ))}
    </ul>
  );
}

export function Failure({ text }: { text: string | undefined }): VNode | null {
  return text ? (
    <p class="failure" role="alert">
      {text}
    </p>
  ) : null;
}
