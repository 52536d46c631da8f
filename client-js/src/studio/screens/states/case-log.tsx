/** What was said and done about an object. Nothing is drawn for one that has no log. */

import { api, counted, Disclosure, Failure, useQuery } from "../../kit";
import { WebLines } from "../inbox/thread";

export function CaseLog({ type, id }: { type: string; id: string }) {
  const { value: lines, error } = useQuery(() => api("GET /case-logs/{type}/{key}", { type, key: id }), [type, id]);
  if (!lines?.length) return <Failure error={error} />;
  const days = Map.groupBy(lines, ({ at }) => new Date(at).toLocaleDateString(undefined, { dateStyle: "medium" }));
  return (
    <Disclosure summary={`Log, ${counted(lines.length, "line")}`}>
      {() =>
        [...days].map(([day, said]) => (
          <div key={day} class="thread-lines">
            <p class="caption">{day}</p>
            <WebLines lines={said} />
          </div>
        ))
      }
    </Disclosure>
  );
}
