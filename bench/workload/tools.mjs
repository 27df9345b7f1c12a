/** Ends every result, so that the endpoint can tell a whole result from an error or a cut one. */
export const RESULT_MARK = "end-of-result";

/** What the tools have done in this process. */
export const activity = { runs: 0, lastInput: undefined };

const SUMMARY = "Packed at the north warehouse and handed to the carrier on time. ".repeat(2);

/** The rows of a result: 2 KB of JSON that is mostly text, or many small values. */
const ROWS = {
  text: () => Array.from({ length: 12 }, (_, id) => ({ id, status: "shipped", summary: SUMMARY })),
  records: () =>
    Array.from({ length: 24 }, (_, id) => ({
      id,
      sku: `SKU-${1000 + id}`,
      price: 19.5 + id,
      inStock: id % 3 > 0,
      tags: ["boots", "outdoor", "sale"],
    })),
};

let makeRows = ROWS.text;

/** Sets what every tool in this process answers with. */
export function answerWith(shape) {
  makeRows = ROWS[shape];
}

/** A tool does no work, so that all the cost is the contestant's. */
async function run(input) {
  activity.runs++;
  activity.lastInput = input;
  return { rows: makeRows(), mark: RESULT_MARK };
}

export const TOOLS = [
  { name: "get_order", description: "Looks up an order by its id.", run },
  { name: "search_products", description: "Searches the catalogue.", run },
  { name: "get_forecast", description: "Gives the weather for a delivery.", run },
  { name: "create_ticket", description: "Opens a support ticket.", run },
  { name: "save_document", description: "Saves a text document.", run },
];
