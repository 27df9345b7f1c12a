import fc from "fast-check";
import { applyMasks, masksOfEach, movedBy } from "../../lib/integrations/guardrails/masks.js";

test("each block gets every mask that touches it, also one that spans several blocks", () => {
  const mask = fc
    .tuple(fc.nat(40), fc.nat(15))
    .map(([start, length]) => ({ start, end: start + length, label: `{${length}}` }));
  const property = fc.property(fc.array(fc.string({ maxLength: 8 })), fc.array(mask), (texts, masks) => {
    const byText = masksOfEach(texts, masks);
    let offset = 0;
    for (const [index, text] of texts.entries()) {
      expect(applyMasks(text, byText[index])).toBe(applyMasks(text, movedBy(-offset, masks)));
      offset += text.length + 1;
    }
  });
  fc.assert(property, { seed: 24 });
});
