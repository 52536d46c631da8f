import { connect } from "tabwire";
import { formatPoint } from "../shared/geometry";
import { followAllowedOrigins } from "../shared/origins";
import { config, fetchJson, start } from "../shared/page";
import { createBasemap, type World } from "./basemap";
import { addCommands } from "./commands";
import type { RowId } from "./features";
import { addLabels } from "./labels";
import { type Atlas, Places } from "./places";
import { Scene } from "./scene";

const PROMPTS = [
  "Draw a 50 km circle around Paris",
  "Put a marker on Lisbon",
  "Draw a striped polygon through Berlin, Prague and Munich",
  "Show me Japan",
];

start(async () => {
  if (innerWidth < 600) document.querySelector("#features")?.removeAttribute("open");
  const scene = new Scene();
  const [atlas, world] = await Promise.all([fetchJson<Atlas>("places.json"), fetchJson<World>("world-50m.json")]);
  const places = new Places(atlas);
  createBasemap(world, places.cities).addTo(scene.map);
  addLabels(scene.map, places);

  const app = connect({ name: "map", title: "Map", ...config });
  followAllowedOrigins("map", "Map");
  addCommands(app, scene, places);

  scene.onChange = () => {
    const { view } = scene.camera;
    const { all, selected } = scene.features;
    const near = places.near(view, 6000 / 2 ** view.zoom)?.name;
    document.title = `${near ? `Map near ${near}` : "Map"} · Tabwire`; // Tells two maps apart in a list of apps.
    app.state("view", { center: formatPoint(view), zoom: view.zoom, near });
    app.state("features", Object.fromEntries(all.map(({ id, name }) => [id, name])));
    app.state("selected_feature", selected?.id ?? null);
  };
  scene.onSelect = () => app.state("selection", scene.selection);
  app.share<RowId[] | null>("selection", (ids) => scene.select(ids ?? []));
  scene.onChange();
}, PROMPTS);
