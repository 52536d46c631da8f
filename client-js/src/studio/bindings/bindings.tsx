/** The tools of a bot or a function, with the way to add and configure them. */

import { Copy, Wrench } from "lucide-preact";
import { useState } from "preact/hooks";
import { toJson } from "../../core/numbers";
import { Badge, Button, Failure, IconButton } from "../../ui/controls";
import { Icon } from "../../ui/icon";
import { api } from "../api";
import type { Binding, BindingReview } from "../api-types";
import { removed, replaced } from "../parts/fields";
import { Empty, Section } from "../parts/layout";
import { counted } from "../parts/text";
import { useQuery } from "../query";
import { BindingDialog, type Surroundings } from "./binding-dialog";
import { summaryOf } from "./overrides";
import { ToolPicker } from "./tool-picker";

function Signs({ binding, review }: { binding: Binding; review?: BindingReview }) {
  if (!review) return null;
  const broken = Object.keys(review.broken).length;
  return (
    <>
      {!review.tool && <Badge tone="danger">Not found</Badge>}
      {review.withdrawn && <Badge tone="danger">Withdrawn by its app</Badge>}
      {review.latest && <Badge tone="warning">Changed by its app</Badge>}
      {broken > 0 && <Badge tone="danger">{counted(broken, "broken override")}</Badge>}
      {binding.approver ? (
        <Badge icon="lock">{binding.approver} approves</Badge>
      ) : (
        review.tool &&
        !(binding.ask_when || (binding.approval ?? review.tool.approval)) && <Badge icon="bolt">No approval</Badge>
      )}
      {binding.ask_when && <Badge>Asks by rule</Badge>}
      {binding.refuse_when && <Badge>Refuses by rule</Badge>}
    </>
  );
}

type Props = Surroundings & {
  value: Binding[] | null | undefined;
  onChange: (value: Binding[]) => void;
  hint?: string;
};

export function Bindings({ value, onChange, hint, ...surroundings }: Props) {
  const bindings = value ?? [];
  const [open, setOpen] = useState<{ at: number; again?: boolean } | "picker">();
  const body = { bindings, app_origins: surroundings.appOrigins };
  const reviews = useQuery(
    async () => {
      const found = await api("POST /tools/review", { body });
      return new Map(bindings.map((binding, at) => [toJson(binding), found[at]]));
    },
    [toJson(body)],
    bindings.length ? 4000 : undefined,
  );
  const { at = -1, again } = typeof open === "object" ? open : {};
  const edited = bindings[at];
  const close = () => setOpen(undefined);
  const add = (
    <Button icon="plus" onClick={() => setOpen("picker")}>
      Add tool
    </Button>
  );
  return (
    <Section title="Tools" hint={hint ?? "What the model can do, and on what terms."} actions={add}>
      <Failure error={reviews.error} />
      {bindings.length ? (
        <ul class="rows" aria-label="Tools">
          {bindings.map((binding, at) => {
            const review = reviews.value?.get(toJson(binding));
            const title = review?.tool?.title ?? binding.declared?.title ?? binding.tool;
            const overrides = Object.entries(binding.parameters ?? {}).map((entry) => summaryOf(...entry));
            return (
              <li key={at}>
                <button type="button" class="entry grow" onClick={() => setOpen({ at })}>
                  <span class="tile">
                    <Icon name={binding.tool.startsWith("command:") ? "app" : Wrench} />
                  </span>
                  <span class="grow">
                    <span class="row wrap">
                      <span class="strong">{title}</span> <Signs binding={binding} review={review} />
                    </span>
                    <span class="hint clip">
                      {[review?.tool?.source, binding.alias, ...overrides].filter(Boolean).join(" · ")}
                    </span>
                  </span>
                </button>
                <IconButton
                  icon={Copy}
                  label={`Bind again: ${binding.alias ?? title}`}
                  onClick={() => setOpen({ at, again: true })}
                />
                <IconButton
                  icon="trash"
                  label={`Remove ${binding.alias ?? title}`}
                  onClick={() => onChange(removed(bindings, at))}
                />
              </li>
            );
          })}
        </ul>
      ) : (
        <Empty icon={Wrench} title="No tools yet">
          Add an app's commands, or any other tool.
        </Empty>
      )}
      {open === "picker" && (
        <ToolPicker
          bound={bindings.map(({ tool }) => tool)}
          onPick={(more) => onChange([...bindings, ...more])}
          onClose={close}
        />
      )}
      {edited && (
        <BindingDialog
          {...surroundings}
          value={again ? { ...edited, alias: undefined } : edited}
          aliases={(again ? bindings : removed(bindings, at)).flatMap(({ alias }) => alias ?? [])}
          onChange={(binding) =>
            onChange(again ? bindings.toSpliced(at + 1, 0, binding) : replaced(bindings, at, binding))
          }
          onClose={close}
        />
      )}
    </Section>
  );
}
