/** CommonMark wants a space beside `**` where it meets punctuation, and Chinese, Japanese and Korean put none. */

import cjkFriendly from "marked-cjk-friendly";

export const CJK_EMPHASIS = cjkFriendly().tokenizer;
