/** Running a macro from a page's button. A macro belongs to a bot, so it runs in a conversation with that bot. */

import { type Call, type Chat, callsOf } from "../chat";
import { DecisionCard } from "../ui/chat/card";
import { ChatProvider, until } from "../ui/chat/context";
import { isMacro } from "../ui/chat/macros";
import { useStore } from "../ui/hooks";
import type { Fields } from "../ui/schema";
import type { Words } from "../ui/words";

/** `wanted` is the name or title of one of the person's macros, or the alias of a chain that the bot binds. */
export async function callMacro(t: Words, chat: Chat, wanted: string, given: Fields): Promise<Call> {
  const offers = await chat.listOffers();
  const offer =
    offers.find(({ alias }) => alias === wanted || alias === `macro:${wanted}`) ??
    offers.find((each) => isMacro(each) && each.title === wanted);
  if (!offer)
    throw new Error(`There is no macro "${wanted}" here. Save one in the chat, or bind its chain to the bot.`);
  const asked = chat.state.conversation;
  const started = await chat.runOffer(offer.alias, given);
  const section = await until(chat, ({ conversation, pages }) =>
    conversation === asked ? pages.flat().findLast(({ run, ended }) => run === started && ended) : null,
  );
  if (!section) throw new Error(t("macro.left", { title: offer.title }));
  const [call] = callsOf(section);
  if (!call) throw new Error(section.ended?.error ?? t("transcript.stopped"));
  return call;
}

/** The cards of a conversation that no chat shows. */
export function MacroCards({ chat }: { chat: Chat }) {
  const calls = useStore(chat).waiting.filter(({ requestedBy }) => requestedBy === undefined);
  if (!calls.length) return null;
  return (
    <ChatProvider chat={chat}>
      <DecisionCard calls={calls.map((call) => ({ ...call, id: call.callId }))} />
    </ChatProvider>
  );
}
