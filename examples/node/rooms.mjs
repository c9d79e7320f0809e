// Two Osiris services in one HTTP server: POST /reserve and POST /release.
// Usage: node rooms.mjs [PORT]

import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

/** @import { IncomingMessage } from 'node:http' */
/** @import { AddressInfo } from 'node:net' */
/** @typedef {{ night: string, room: number }} Reservation */

const rooms = [101, 102];
const file = process.env.ROOMS_FILE ?? fileURLToPath(new URL('rooms.json', import.meta.url));

/**
 * What became of each call, by its key. It is null for one that was undone.
 * @type {Map<string, Reservation | null>}
 */
let calls = new Map(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : []);

/** A permanent error: trying again would not help. */
class Refusal extends Error {
  /** @param {number} status @param {string} code @param {string} message */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/**
 * Stores a key together with its effect, as a transaction of a database would. Nothing
 * awaits between a look at `calls` and this, so two attempts cannot interleave.
 * @param {string} key @param {Reservation | null} reservation
 */
function commit(key, reservation) {
  const next = new Map(calls).set(key, reservation);
  writeFileSync(`${file}.new`, JSON.stringify([...next]), { flush: true });
  renameSync(`${file}.new`, file);
  calls = next;
}

/**
 * Reserves a room, once for each key.
 * @param {string} key @param {unknown} night
 * @returns {Reservation}
 */
function reserve(key, night) {
  const known = calls.get(key);
  if (known === null) throw new Refusal(410, 'undone', 'this call came after its compensation');
  if (known) return known; // a repeat gets the first answer

  if (typeof night !== 'string') throw new Refusal(400, 'bad_input', 'give the night as a string');
  const taken = [...calls.values()].filter((other) => other?.night === night).map((other) => other?.room);
  const room = rooms.find((number) => !taken.includes(number));
  if (room === undefined) throw new Refusal(422, 'sold_out', `no room is free on ${night}`);
  commit(key, { night, room });
  return { night, room };
}

/**
 * Undoes a reservation, which may never have been made. It goes by the key, since the call's
 * result may be unknown. The key stays, so that a call which is still on its way is refused.
 * @param {string} undoneKey
 * @returns {null}
 */
function release(undoneKey) {
  commit(undoneKey, null);
  return null;
}

/** @param {IncomingMessage} request @param {string} name @returns {string} */
function header(request, name) {
  const value = request.headers[name];
  if (typeof value !== 'string' || !value) throw new Refusal(400, 'bad_input', `the header ${name} is missing`);
  return value;
}

/** @param {IncomingMessage} request @returns {Promise<Reservation | null>} */
async function serve(request) {
  const input = /** @type {{ night?: unknown } | null} */ (await json(request).catch(() => null));
  switch (`${request.method} ${request.url}`) {
    case 'POST /reserve':
      return reserve(header(request, 'idempotency-key'), input?.night);
    case 'POST /release':
      return release(header(request, 'osiris-undoes'));
    default:
      throw new Refusal(404, 'not_found', 'there are only POST /reserve and POST /release');
  }
}

const server = createServer(async (request, response) => {
  response.setHeader('Content-Type', 'application/json');
  try {
    response.end(JSON.stringify(await serve(request)));
  } catch (error) {
    if (error instanceof Refusal) {
      // A 4xx other than 408 and 429 is permanent, with the code in its body.
      response.writeHead(error.status).end(JSON.stringify({ error: { code: error.code, message: error.message } }));
    } else {
      // A 5xx is transient, and the step's retry block applies.
      console.error(error);
      response.writeHead(503, { 'Retry-After': '1' }).end();
    }
  }
});

server.listen(Number(process.argv[2] ?? 8480), '127.0.0.1', () => {
  console.log(`http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`);
});
