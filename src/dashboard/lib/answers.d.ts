// What each call answers, by the services that scripts/generate-dashboard-types declares.

import type { Admin, Matchmaking } from "#api";
import type { DescService, MessageJsonType } from "@bufbuild/protobuf";

type AnswersOf<Name extends string, Methods extends DescService["method"]> = {
  [Method in keyof Methods & string as `${Name}/${Capitalize<Method>}`]: MessageJsonType<Methods[Method]["output"]>;
};

export type Answers = AnswersOf<"Admin", typeof Admin.method> & AnswersOf<"Matchmaking", typeof Matchmaking.method>;
