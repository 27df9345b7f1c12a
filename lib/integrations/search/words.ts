const STOP_WORDS = new Set(
  `a an and are as at be by can do for from has have how i if in into is it its me my of on or please that the their them
  then these this to use using want was we what when which will with you your`.split(/\s+/),
);

/** Scripts that put no space between words. */
const UNSPACED = "\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}";
/** Repeats are bounded, since these patterns take stack for each character. */
const RUNS = new RegExp(
  `(?<unspaced>[[${UNSPACED}]&&[\\p{L}\\p{M}]]{1,1000})|[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED}]]{1,1000}`,
  "gv",
);

/** Gives the terms by which a query and a tool are matched. A catalogue repeats its words, so each is read once. */
export function wordReader(): (text: string) => string[] {
  const known = new Map<string, string[]>();
  return (text) => {
    const words: string[] = [];
    for (const written of text.split(" ")) {
      const terms = known.get(written) ?? termsIn(written);
      known.set(written, terms);
      for (const term of terms) words.push(term);
    }
    return words;
  };
}

function termsIn(text: string): string[] {
  const unaccented = text.normalize("NFKD").replace(/(?<=\p{sc=Latin})\p{M}{1,1000}/gu, "");
  return [...unaccented.normalize("NFC").matchAll(RUNS)].flatMap(({ 0: run, groups }) =>
    groups?.unspaced ? pairsOf([...run]) : formsOf(run),
  );
}

/** Single characters and neighbouring pairs stand in for words, which only a dictionary could find. */
function pairsOf(characters: string[]): string[] {
  return [...characters, ...characters.slice(1).map((second, at) => characters[at] + second)];
}

/** `GitHub` is found by "github" and `getOrder` by "order", so a word counts whole and in its parts. */
function formsOf(word: string): string[] {
  const parts = word.split(/(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u);
  return (parts.length > 1 ? [word, ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part))
    .map(stemOf);
}

/** Enough for "creates", "creating" and "created" to meet "create". A stem need not be a word. */
function stemOf(word: string): string {
  return word
    .replace(/(?<=..)ie[sd]$/, "y")
    .replace(/(?<=.[^su])s$/, "")
    .replace(/(?<=...)(ing|ed|e)$/, "")
    .replace(/(?<=..)([a-z])\1$/, "$1");
}
