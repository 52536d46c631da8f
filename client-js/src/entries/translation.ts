/** What ./translation-on-demand fetches. */

export { translated } from "../chat/translated";
export { LanguageFollower } from "../i18n/follower";
