// The parts of proto/matchwright/v1 that the dashboard reads, as proto3 JSON.
// A field at its default is absent, and a 64-bit count is a text.

export type Source = "SOURCE_FILE" | "SOURCE_ADMIN" | "SOURCE_DEFAULT";

export interface Pool {
  name: string;
  settings?: PoolSettings;
  source?: Source;
  rules?: RulesStatus;
  stats?: PoolStats;
  recentMatches?: RecentMatch[];
  delivery?: DeliveryStatus;
  lacksMatchmaker?: boolean;
  fallback?: Source;
}

export interface DeliveryStatus {
  allocator?: string;
  unassignedMatches?: number;
  paused?: boolean;
  failures?: string;
  failuresInARow?: string;
  lastFailure?: LogLine;
  timedOutMatches?: string;
}

export interface PoolSettings {
  matchSize?: number;
  teams?: { count?: number; size?: number; roles?: Record<string, number> }[];
  strategy?: string;
  gatherSeconds?: number;
  maxAgeSeconds?: number;
  ratings?: { ladder?: string };
  [key: string]: unknown;
}

export interface PoolStats {
  waitingTickets?: number;
  waitingPlayers?: number;
  matches?: string;
  rounds?: string;
  roundsCutShort?: string;
  lastRoundSeconds?: number;
  medianWaitSeconds?: number;
  p90WaitSeconds?: number;
  holdEndTime?: string;
  meanSkillSpread?: number;
  meanTeamSkillGap?: number;
  longestWaitSeconds?: number;
  lastMatchTime?: string;
  expiredTickets?: string;
  cancelledTickets?: string;
  declinedTickets?: string;
}

export interface History {
  samples?: (PoolStats & { time: string; unassignedMatches?: number })[];
  marks?: { time: string; kind: string; text?: string }[];
  earlierSettings?: { settings?: PoolSettings; replaceTime?: string }[];
}

export interface PoolExplanation {
  summary?: string;
  sampledTickets?: number;
  shortages?: { lack: string; tickets: number; ticketId: string }[];
}

export interface RecentMatch {
  match: Match;
  formTime?: string;
  skillSpread?: number;
  teamSkills?: number[];
  readyCheck?: string;
  longestWaitSeconds?: number;
}

export interface Match {
  id?: string;
  ticketIds?: string[];
  teams?: { name?: string; players?: Seat[] }[];
  region?: string;
  shared?: Record<string, unknown>;
  attributes?: Record<string, unknown>;
  strictUnmet?: string[];
  backfillId?: string;
  rulesVersion?: string;
  assignment?: unknown;
  formTime?: string;
  attempts?: number;
  winChances?: number[];
}

export interface Seat {
  id: string;
  ticketId: string;
  role?: string;
}

export interface RulesStatus {
  version?: string;
  source?: Source;
  runningVersion?: string;
  history?: RulesVersion[];
  hooks?: { hook: string; calls?: string; failures?: string; totalSeconds?: number; longestSeconds?: number }[];
  logs?: LogLine[];
  lastError?: LogLine;
  heldTickets?: number;
  holdReason?: string;
  shadow?: RulesVersion;
}

export interface RulesVersion {
  version: string;
  moduleSha256: string;
  params?: unknown;
  createTime?: string;
  label?: string;
  hooks?: string[];
}

export interface LogLine {
  time?: string;
  level?: string;
  text?: string;
}

export interface Trial {
  version: string;
  hooks?: string[];
  triedTickets?: number;
  matches?: Match[];
  currentMatches?: Match[];
  logs?: LogLine[];
}

export interface Stats {
  nodes?: ServerNode[];
  lostNodes?: ServerNode[];
  time?: string;
  totals?: PoolStats;
  undeliveredMatches?: number;
}

export interface ServerNode {
  id: string;
  mode?: string;
  version?: string;
  queues?: string[];
  address?: string;
  startTime?: string;
  lastSeenTime?: string;
}

export interface Rating {
  playerId: string;
  mu?: number;
  sigma?: number;
  presentSigma?: number;
  games?: number;
  skill?: number;
  rank?: number;
  lastGameTime?: string;
}

export interface TicketStatus {
  id: string;
  state: string;
  pool: string;
  match?: Match;
  submitTime?: string;
  expireTime?: string;
  maxAgeTime?: string;
  backoffEndTime?: string;
  endTime?: string;
  endReason?: string;
  skips?: number;
  holdEndTime?: string;
  readyCheck?: { deadline?: string; pendingPlayerIds?: string[] };
  suspended?: boolean;
  queuePosition?: number;
  estimatedWaitSeconds?: number;
  ticket?: { players?: { id: string }[] };
}

export interface Explanation {
  status: TicketStatus;
  summary?: string;
  candidates?: number;
  compatibleCandidates?: number;
  obstacles?: { kind: string; description?: string; allowed?: string; candidates?: number; onlyObstacleFor?: number }[];
  missingPlayers?: number;
  smallestMatchPlayers?: number;
  region?: string;
  shortRoles?: Record<string, number>;
  nextWideningTime?: string;
}

/** What each call answers. */
export interface Answers {
  "Admin/ListPools": { pools?: Pool[] };
  "Admin/GetPool": Pool;
  "Admin/PutPool": Pool;
  "Admin/DeletePool": object;
  "Admin/PutRules": Trial;
  "Admin/RollBackRules": Pool;
  "Admin/GetStats": Stats;
  "Admin/GetHistory": History;
  "Admin/ExplainPool": PoolExplanation;
  "Admin/GetMemory": { values?: { name: string; value?: unknown; expireTime?: string }[] };
  "Matchmaking/CancelTicket": TicketStatus;
  "Matchmaking/GetRating": Rating;
  "Matchmaking/ListRatings": { ratings?: Rating[]; nextPageToken?: string };
  "Matchmaking/ListTickets": { tickets?: TicketStatus[]; nextPageToken?: string };
  "Matchmaking/ExplainTicket": Explanation;
}
