/** What each command in commands.json does. */
import L from "leaflet";
import type { App, CallContext, Command } from "tabwire";
import { circleAround, formatPoint, type Point } from "../shared/geometry";
import { count } from "../shared/wording";
import { type View, ZOOM } from "./camera";
import { tools } from "./commands.json";
import { type Color, type Dot, type Draft, describe, type Feature, type FillPattern } from "./features";
import { fullName, type Place, type Places } from "./places";
import type { Scene } from "./scene";

type Behaviour<Args> = Omit<Command<Args>, "name" | "description" | "input">;

const CITY_ZOOM = 9;
const KM_IN = { km: 1, mi: 1.609344, m: 0.001 };
const LARGEST_RADIUS_KM = 10000;
const point = ({ lat, lon }: Point): Point => ({ lat, lon });

export function addCommands(app: App, scene: Scene, places: Places): void {
  const { camera, features } = scene;

  function command<Args>(name: string, behaviour: Behaviour<Args>) {
    const tool = tools.find((tool) => tool.name === name);
    if (!tool) throw new Error(`Declare ${name} in commands.json.`);
    const declaration = { name, description: tool.description, input: tool.inputSchema, undoable: !behaviour.readOnly };
    app.command<Args>({ ...declaration, ...behaviour });
  }

  function move(view: View, call: CallContext) {
    const before = camera.view;
    camera.go(view);
    call.undo(() => camera.go(before), { dependsOn: ["view"] });
    return { center: formatPoint(view), zoom: view.zoom };
  }

  function viewOf({ bounds, lat, lon }: Place): View {
    if (!bounds) return { lat, lon, zoom: CITY_ZOOM };
    const [south, west, north, east] = bounds;
    return camera.fitting(L.latLngBounds([Math.max(south, -80), west], [north, east]));
  }

  /** A command that adds one feature: `plan` gives it, a sentence for the card, and any more for the result. */
  function drawing<Args>(name: string, title: string, plan: (args: Args) => [Draft, string, object?]) {
    command<Args>(name, {
      title,
      preview(args, { signal }) {
        const [adds, sentence] = plan(args);
        scene.preview({ adds }, signal);
        return sentence;
      },
      run(args, call) {
        const [draft, , more] = plan(args);
        const [feature, before] = [features.add(draft), camera.view];
        camera.go(scene.viewOf([feature]));
        const shown = camera.view;
        const takeBack = () => {
          features.remove([feature]);
          // If the map has been moved since, it stays there.
          if (JSON.stringify(camera.view) === JSON.stringify(shown)) camera.go(before);
        };
        call.undo(takeBack, {
          changed: () => !features.all.includes(feature) && `“${feature.name}” has been removed.`,
        });
        return { ...describe(feature), ...more };
      },
    });
  }

  function removing<Args>(name: string, title: string, choose: (args: Args) => Feature[], dependsOn?: string[]) {
    command<Args>(name, {
      title,
      dependsOn,
      preview(args, { signal }) {
        const removes = choose(args);
        scene.preview({ removes }, signal);
        return `Removes ${removes.length === 1 ? `“${removes[0]?.name}”` : count(removes.length, "feature")}.`;
      },
      run(args, call) {
        const removed = choose(args);
        features.remove(removed);
        // Putting features back overwrites nothing.
        call.undo(() => features.restore(removed), { dependsOn: [] });
        return { removed: removed.map(({ name }) => name) };
      },
    });
  }

  command<{ place: string }>("set_view", {
    title: "Set the view",
    preview: ({ place }) => `Goes to ${fullName(places.find(place))}.`,
    run({ place }, call) {
      const found = places.find(place);
      return { place: fullName(found), ...move(viewOf(found), call) };
    },
  });

  command<{ direction: "in" | "out"; steps?: number }>("zoom", {
    title: "Zoom",
    run({ direction, steps = 1 }, call) {
      const wanted = camera.view.zoom + (direction === "in" ? steps : -steps);
      const zoom = Math.max(ZOOM.min, Math.min(ZOOM.max, wanted));
      if (zoom === camera.view.zoom) throw new Error(`The map cannot zoom ${direction} any further.`);
      return move({ ...camera.view, zoom }, call);
    },
  });

  drawing<{ place: string; label?: string }>("add_marker", "Add a marker", ({ place, label }) => {
    const found = places.find(place);
    const draft: Draft = { kind: "marker", name: label || found.name, color: "red", at: point(found) };
    return [draft, `Marks ${fullName(found)}.`, { place: fullName(found) }];
  });

  type CircleArgs = { place: string; radius: number; unit?: keyof typeof KM_IN; color?: Color };
  drawing<CircleArgs>("draw_circle", "Draw a circle", ({ place, radius, unit = "km", color = "blue" }) => {
    const km = Number((radius * KM_IN[unit]).toPrecision(10));
    if (km > LARGEST_RADIUS_KM) throw new Error(`A circle's radius can be at most ${LARGEST_RADIUS_KM} km.`);
    const found = places.find(place);
    const draft: Draft = {
      kind: "circle",
      name: `${radius} ${unit} around ${found.name}`,
      color,
      at: point(found),
      km,
    };
    return [draft, `Draws a circle of ${radius} ${unit} around ${fullName(found)}.`, { place: fullName(found) }];
  });

  type PolygonArgs = { places: string[]; color?: Color; fill_pattern?: FillPattern; stroke_width?: number };
  drawing<PolygonArgs>("draw_polygon", "Draw a polygon", (args) => {
    const { color = "purple", fill_pattern: pattern = "solid", stroke_width: stroke = 2.5 } = args;
    const found = args.places.map((place) => places.find(place));
    if (new Set(found.map(formatPoint)).size < 3) throw new Error("A polygon needs three different corners.");
    const named = found.length <= 6 && found.every(({ kind }) => kind !== "coordinates");
    const name = named ? found.map(({ name }) => name).join(" – ") : `Zone of ${found.length} corners`;
    const draft: Draft = { kind: "polygon", name, color, corners: found.map(point), pattern, stroke };
    return [
      draft,
      `Draws a polygon through ${named ? found.map(fullName).join("; ") : count(found.length, "corner")}.`,
    ];
  });

  command("list_features", { title: "List features", readOnly: true, run: () => features.all.map(describe) });
  removing<{ feature: string }>("remove_feature", "Remove a feature", ({ feature }) => [features.find(feature)]);
  removing("remove_all", "Remove all features", () => features.all, ["features"]);

  drawing<{ rows: Dot[]; label?: string }>("plot_rows", "Plot rows", ({ rows, label }) => {
    const dots = rows.map(({ id, lat, lon }) => ({ id, lat, lon }));
    const size = count(dots.length, "point");
    const { center, km } = circleAround(dots);
    const draft: Draft = { kind: "points", name: label ? `${label} (${size})` : size, color: "orange", dots };
    return [draft, `Plots ${size}.`, { zone: { place: formatPoint(center), radius: km, unit: "km" } }];
  });
}
