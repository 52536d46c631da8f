import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { translated } from "../src/chat/translated";
import { LABELS } from "../src/i18n/en";
import { CUSTOMER_LABELS, STATE_LABELS } from "../src/i18n/en-state";
import { LanguageFollower } from "../src/i18n/follower";
import type { Label, Labels, Translator } from "../src/i18n/translator";
import { exactly, readableTime } from "../src/ui/formats";
import { wordsOf } from "../src/ui/words";

const ENGLISH: Labels = { ...LABELS, ...STATE_LABELS, ...CUSTOMER_LABELS };

/** The labels that are rightly the same as in English, by language. */
const SAME: Record<string, string[]> = {
  ar: [],
  de: ["chat.title", "form.optional", "header.apps", "header.bot", "kind.string"],
  es: ["chat.title", "header.bot", "value.no"],
  fr: [
    "chat.title",
    "composer.message",
    "header.bot",
    "history.title",
    "options.collection_short",
    "options.mode",
    "options.title",
    "transcript.label",
  ],
  it: ["chat.title", "header.bot", "value.no"],
  ja: [],
  ko: [],
  nl: ["chat.title", "header.apps", "header.bot"],
  pt: ["chat.title", "header.bot"],
  zh: [],
};

function translatorFor(source: string, labels?: Labels, hub?: string): Promise<Translator> {
  return new Promise((resolve) => {
    const follower = new LanguageFollower(() => resolve(follower.translator));
    follower.follow({ source, labels, hub });
  });
}

const placeholders = (label: Label) => [...new Set(JSON.stringify(label).match(/\{\w+\}/g))].sort();
const SOURCE = process.env.TABWIRE_SOURCE as string;

for (const [lang, same] of Object.entries(SAME)) {
  test(`${lang} translates every label, with the same values, and says that a machine did`, () => {
    const file = JSON.parse(readFileSync(`${SOURCE}/i18n/languages/${lang}.json`, "utf8"));
    const labels: Labels = file.labels;
    assert.match(file.about, /machine-translated/);
    assert.deepEqual(Object.keys(labels).sort(), Object.keys(ENGLISH).sort());
    const untranslated = Object.keys(labels).filter(
      (key) => !labels[key] || JSON.stringify(labels[key]) === JSON.stringify(ENGLISH[key]),
    );
    assert.deepEqual(untranslated, same);
    for (const [key, label] of Object.entries(labels)) {
      assert.deepEqual(placeholders(label), placeholders(ENGLISH[key] as Label), key);
      assert.ok(typeof label === "string" || label.other, key);
      assert.ok(!(key in file.hub), `${key} is also one of the hub's keys`);
    }
  });
}

test("every label is used", () => {
  const files = readdirSync(SOURCE, { recursive: true }) as string[];
  const code = files
    .filter((file) => /\.tsx?$/.test(file) && !/i18n.en\b/.test(file))
    .map((file) => readFileSync(`${SOURCE}/${file}`, "utf8"))
    .join();
  // A key may also be put together from its group and a variable, such as a status.
  const isUsed = (key: string) => code.includes(`"${key}"`) || code.includes(`\`${key.split(".")[0]}.\${`);
  assert.deepEqual(
    Object.keys(ENGLISH).filter((key) => !isUsed(key)),
    [],
  );
});

test("a region falls back to its language, and anything unknown to English", async () => {
  const found = [];
  for (const tag of ["pt-BR", "DE_at", "ar", "sw", "constructor", "", "de-@"]) {
    const { lang, locale, dir } = await translatorFor(tag);
    found.push([lang, locale, dir].join(" "));
  }
  assert.deepEqual(found.slice(0, 3), ["pt pt-BR ltr", "de de-AT ltr", "ar ar rtl"]);
  assert.deepEqual(
    found.slice(3).map((each) => each.slice(0, 2)),
    ["en", "en", "en", "de"],
  );
});

test("plurals and numbers follow the language, and a host's label comes first", async () => {
  const arabic = wordsOf(await translatorFor("ar-MA"), "");
  assert.deepEqual(
    [2, 3, 11].map((count) => arabic("card.needs_approvals", { count })),
    ["خطوتان بانتظار موافقتك", "3 خطوات بانتظار موافقتك", "11 خطوة بانتظار موافقتك"],
  );
  const german = wordsOf(await translatorFor("de", { "card.approve": "Los" }), "");
  assert.equal(german("value.more", { count: 4990 }), "Mehr anzeigen (noch 4.990)");
  assert.deepEqual([german("card.approve"), german("card.reject")], ["Los", "Ablehnen"]);
});

test("a hub's message is translated with its parts, and keeps its text where there is no translation", async () => {
  const german = await translatorFor("de");
  const started = (why: object) => german.message({ text: "", key: "call.already_started", values: { why } });
  assert.equal(
    started({ key: "call.stop_pressed", text: "" }),
    "Es hatte bereits begonnen. Es wurde auf Stopp gedrückt.",
  );
  assert.equal(started({ key: "of.a.newer_hub", text: "As {sent}." }), "Es hatte bereits begonnen. As {sent}.");
  assert.equal(german.message({ text: "Stored by an earlier hub." }), "Stored by an earlier hub.");
});

test("translating a state leaves arguments and results alone, and shares what it did not change", async () => {
  const worded = { message: "Stop was pressed.", message_phrase: { key: "call.stop_pressed", values: {} } };
  const state = { calls: [{ ...worded, arguments: worded, result: { calls: [worded] } }, { message: "Ours." }] };
  const { calls } = translated(await translatorFor("de"), state);
  assert.deepEqual(calls[0], { ...state.calls[0], message: "Es wurde auf Stopp gedrückt." });
  assert.equal(calls[1], state.calls[1]);
});

test("a card's numbers and times lose nothing", () => {
  assert.deepEqual(
    [1.25, 2027, 2n ** 63n, 1e-7].map((number) => exactly(number, "de")),
    ["1,25", "2027", "9223372036854775808", "1e-7"],
  );
  assert.equal(readableTime("2027-01-03", "de"), "3. Jan. 2027");
  assert.equal(readableTime("2027-01-03T09:05:00", "de"), "3. Jan. 2027, 9:05");
  assert.equal(readableTime("2027-01-03T09:05:07.25", "de"), "3. Jan. 2027, 9:05:07,250");
  for (const text of [
    "2027-02-30",
    "2027-01-03T24:00",
    "2027-01-03T09:05:07.1234Z",
    "0001-01-01",
    "2027-01-03T09:05+99:00",
    "T",
  ]) {
    assert.equal(readableTime(text, "de"), undefined, text);
  }
});
