/** The version of a type that its objects have, whatever its draft says. */

import type { ObjectType } from "../../api-types";
import { api, type Editor, useQuery } from "../../kit";

export const usePublished = ({ draft, stored }: Editor<ObjectType>) =>
  useQuery(
    () =>
      stored.version
        ? (api("GET /objects/{type}", { type: draft.name }) as Promise<unknown> as Promise<ObjectType>)
        : undefined,
    [stored.version],
  );
