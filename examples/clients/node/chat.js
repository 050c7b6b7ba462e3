// A chat bot for one pool. Each line of standard input is a message, as in "anna: ?join 25".

import process from "node:process";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

import { status as Code } from "@grpc/grpc-js";

import { Matchmaking, plain } from "./matchmaking.js";

/** @typedef {import("./matchmaking.js").TicketStatus} TicketStatus */

const HELP = "the commands are ?join [skill], ?leave, ?queue and ?matchmaking [strict|casual]";

const { server, pool } = parseArgs({
  options: { server: { type: "string", default: "127.0.0.1:5000" }, pool: { type: "string", default: "squad" } },
}).values;
const matchmaking = new Matchmaking(server);

/** @type {(player: string, text: string) => void} */
const tell = (player, text) => void process.stdout.write(`@${player} ${text}\n`);

/** @type {(players: { id: string }[]) => string} */
const names = (players) => players.map((player) => player.id).join(", ");

/**
 * Each command returns its reply. The server holds all the state, so the bot keeps none.
 * @type {Record<string, (player: string, argument: string | undefined) => Promise<string>>}
 */
const commands = {
  async join(player, argument) {
    // A real bot would look the skill up, and not take the player's word for it.
    const skill = argument === undefined ? undefined : Number(argument);
    if (skill !== undefined && !Number.isFinite(skill)) return "your skill must be a number, as in ?join 25";
    const { id } = await matchmaking.submit(pool, player, skill);
    follow(player, id).catch((error) => tell(player, explain(error)));
    return `you joined ${pool}`;
  },

  async leave(player) {
    const [ticket] = await matchmaking.list({ pool, playerId: player });
    if (!ticket) return "you are not in the queue";
    await matchmaking.cancel(ticket.id);
    return `you left ${pool}`;
  },

  async queue() {
    const entries = (await matchmaking.list({ pool })).map(({ id, ticket, queuePosition, skips }) => {
      const who = names(ticket?.players ?? []) || id;
      return `${queuePosition}. ${who}${skips > 0 ? ` (skips: ${skips})` : ""}`;
    });
    return entries.length > 0 ? `waiting in ${pool}: ${entries.join("  ")}` : `nobody is waiting in ${pool}`;
  },

  async matchmaking(player, choice) {
    if (choice !== undefined && choice !== "strict" && choice !== "casual") return "choose strict or casual";
    const { strict } = await (choice
      ? matchmaking.setPreference(player, choice === "strict")
      : matchmaking.getPreference(player));
    return strict ? "you are strict: no games with much weaker players" : "you are casual: any game will do";
  },
};

/** @type {(player: string, ticketId: string) => Promise<void>} */
async function follow(player, ticketId) {
  for await (const status of matchmaking.watch(ticketId)) {
    const text = news(player, status);
    if (text) tell(player, text);
  }
}

/** @type {(player: string, status: TicketStatus) => string | undefined} */
function news(player, { state, match, endReason }) {
  if (state === "TICKET_STATE_ASSIGNED" && match) {
    const assignment = plain(match.assignment);
    return [
      `your game is ready at ${typeof assignment === "string" ? assignment : JSON.stringify(assignment)}`,
      match.teams.map((team) => names(team.players)).join(" vs "),
      match.strictUnmet.includes(player) && "no closer match was found in time",
    ]
      .filter(Boolean)
      .join("; ");
  }
  // A player who left has had a reply already.
  return endReason && endReason !== "cancelled" ? `you are out of the queue: ${endReason}` : undefined;
}

/** @type {(error: unknown) => string} */
function explain(error) {
  const { code, details } = /** @type {Partial<import("@grpc/grpc-js").ServiceError>} */ (error);
  if (code === undefined) throw error;
  if (code === Code.ALREADY_EXISTS) return "you are already in the queue";
  if (code === Code.FAILED_PRECONDITION) return "it is too late for that";
  if (code === Code.UNAVAILABLE) return `matchmaking at ${server} is unavailable`;
  return `that did not work: ${details}`;
}

for await (const line of createInterface({ input: process.stdin })) {
  const [, player, command, argument] = /^\s*([^\s:]+):\s*\?(\S+)(?:\s+(.*\S))?/.exec(line) ?? [];
  // Anything else is ordinary chat.
  if (!player) continue;
  tell(player, Object.hasOwn(commands, command) ? await commands[command](player, argument).catch(explain) : HELP);
}
// Open watches would keep the process alive. The tickets stay in the queue.
process.stdout.write("", () => process.exit());
