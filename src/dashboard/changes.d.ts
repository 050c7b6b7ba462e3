// The messages and files that only the pages for changing a pool read.

import type { Pool, PoolSettings, Source, Trial } from "./messages.js";

export type EditedPool = Pool & { fallback?: Source };

export interface Rehearsal {
  version?: string;
  label?: string;
  tickets?: string;
  refusedTickets?: string;
  matchedTickets?: string;
  expiredTickets?: string;
  waitingTickets?: string;
  matches?: string;
  medianWaitSeconds?: number;
  p90WaitSeconds?: number;
  meanSkillSpread?: number;
  meanTeamSkillGap?: number;
  hookFailures?: string;
  lastError?: string;
}

export type DryRun = Trial & { replay?: Rehearsal; currentReplay?: Rehearsal };

export interface EarlierSettings {
  settings?: PoolSettings;
  replaceTime?: string;
}

/** As much of JSON Schema as config.schema.json uses. */
export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | false;
  $ref?: string;
  $defs?: Record<string, Schema>;
}

declare module "./messages.js" {
  interface Answers {
    "Admin/TryPool": { tried?: Rehearsal; current?: Rehearsal };
    "Admin/CompareRules": { live?: Rehearsal; shadow?: Rehearsal; startTime?: string; missedTickets?: string };
    "Admin/PromoteRules": Pool;
    "Admin/DiscardShadowRules": Pool;
  }
}
