import { randomBytes } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

/** At three bytes a pixel, this makes 300 KB. */
const SIDE = 320;
const SIGNATURE = Buffer.from("89504e470d0a1a0a", "hex");
const EIGHT_BIT_RGB = Buffer.from([8, 2, 0, 0, 0]);
const NO_FILTER = 0;

/** A PNG of noise, which a database can compress no more than a photo. */
export function newImage() {
  const rowBytes = 1 + 3 * SIDE;
  const rows = randomBytes(SIDE * rowBytes);
  for (let row = 0; row < SIDE; row++) rows[row * rowBytes] = NO_FILTER;
  return Buffer.concat([
    SIGNATURE,
    chunk("IHDR", Buffer.concat([uint32(SIDE), uint32(SIDE), EIGHT_BIT_RGB])),
    chunk("IDAT", deflateSync(rows, { level: 0 })),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
