import {
  doWithout,
  isServerBlock,
  keepToStatedCount,
  leaveOut,
  leaveOutFiles,
  leaveOutReasoning,
  leaveOutS3Files,
  modelLacks,
  unsupported,
  type Row,
} from "./remedies.js";

/** Only a file of the question is never left out. */
const MEND_FILE = "Check the prompt's files, and send one that is whole and within Bedrock's limits.";

export const CONTENT_REFUSALS: Row[] = [
  {
    examples: [
      "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
      "Encrypted content cannot be used in a different region from the one that created it.",
      "messages.1.content.0.thinking.signature: Field required",
      "messages.1.content.0: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
    ],
    wording:
      /`?signature`? in `?thinking|signature: field required|encrypted content|redacted_thinking|be `thinking`/i,
    remedies: [leaveOutReasoning],
  },
  {
    examples: [
      "Expected toolResult blocks at messages.2.content for the following Ids: tooluse_1",
      "The number of toolResult blocks at messages.1.content exceeds the number of toolUse blocks of previous turn.",
    ],
    wording: /toolResult blocks at|without `tool_result` blocks|server_tool_use/,
    remedies: [leaveOut(isServerBlock)],
  },
  {
    examples: ["This model doesn't support the image field for user messages. Remove image and try again."],
    wording: unsupported("image"),
    remedies: [modelLacks({ image: "beside" }), modelLacks({ image: "none" })],
  },
  {
    examples: ["Citations are not supported in tool result documents."],
    wording: /citations .{0,40}tool.result/i,
    remedies: [modelLacks({ document: "beside" })],
  },
  {
    examples: ["This model doesn't support documents."],
    wording: unsupported("document"),
    remedies: [modelLacks({ document: "beside" }), modelLacks({ document: "none" })],
  },
  {
    examples: ["This model doesn't support the video content block that you provided."],
    wording: unsupported("video"),
    remedies: [modelLacks({ video: "beside" }), modelLacks({ video: "none" })],
  },
  {
    examples: ["This model doesn't support the searchResult field."],
    wording: /support the searchResult|search_result/i,
    remedies: [doWithout({ searchResults: false })],
  },
  {
    examples: ["messages.1.content.0.citations.0: Invalid document index 3"],
    wording: /\.citations\b|citationsContent|document.index/i,
    remedies: [leaveOut(({ block }) => block.citationsContent)],
  },
  {
    examples: [
      "Malformed input request: #/messages/2/content/0: extraneous key [toolResult] is not permitted, please reformat your input and try again.",
    ],
    wording: /extraneous key \[toolResult\]/,
    remedies: [doWithout({ image: "beside", document: "beside", video: "beside" }), leaveOutFiles()],
  },
  {
    examples: ["This model doesn't support the s3Uri field. Remove s3Uri and try again."],
    wording: /s3Uri|s3Location/,
    remedies: [leaveOutS3Files],
  },
  {
    examples: [
      "too many images and documents: 21 + 0 > 20",
      "Too much media: 0 document pages + 101 images > 100",
    ],
    wording: /too many images[^:]*: [\d +]+> ?\d|too much media: 0 document pages/i,
    remedies: [keepToStatedCount],
  },
  // Claude takes larger images in a request that has twenty at most.
  {
    examples: [
      "messages.4.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels",
    ],
    wording: /many-image requests/i,
    remedies: [doWithout({ maxFiles: 20 })],
  },
  {
    examples: [
      "Could not process image",
      "The detected file MIME type application/octet-stream does not match the expected type image/jpeg.",
      "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum: 6737924 bytes > 5242880 bytes",
      "At least one of the image dimensions exceed max allowed size: 8000 pixels",
      "The provided image does not match the specified image format.",
    ],
    wording:
      /(could not|unable to|failed to) \w+ (the )?image|image (exceeds|dimensions|does not match|is not valid)|\.image\.(source|format)|expected type image|invalid image|too many images/i,
    remedies: [leaveOutFiles(({ image }) => image)],
    advice: MEND_FILE,
  },
  {
    examples: [
      "messages.0.content.0.pdf.source.base64.data: The PDF specified was not valid.",
      "Unsupported MIME type: application/zip. Retry your request with a supported file type: xlsx, txt, pdf",
      "A maximum of 100 PDF pages may be provided.",
      "The maximum document size is 4.5 MB. Reduce the size of your document and retry your request.",
      "Too much media: 120 document pages + 0 images > 100",
    ],
    wording:
      /PDF (specified|pages)|supported file type: |could not process (the )?(PDF|document)|document (size|pages)|\.document\.(source|format)/i,
    remedies: [leaveOutFiles(({ document }) => document)],
    advice: MEND_FILE,
  },
  {
    examples: ["The detected file MIME type text/plain is not supported"],
    wording: /MIME type|\.video\.(source|format)/i,
    remedies: [leaveOutFiles()],
    advice: MEND_FILE,
  },
  // It names no cause that we know, so it is for the plainer forms.
  {
    examples: ["The text field in the ContentBlock object at messages.3.content.0 is blank."],
    wording: /messages[./]\d|content block/i,
  },
];
