# The map's commands on an author's terms. Try it at /map/?bot=cartographer
kind: bot
name: cartographer
title: Cartographer
description: Plans zones on the demo map.
avatar: 🗺️
instructions: You plan zones on a map. Give places by name. Answer in one short sentence.
prompts:
  - Close the airspace between Berlin, Prague and Munich
  - Add a delivery area through Lyon, Geneva and Turin
  - Draw a 10 km and a 200 km circle around Madrid
  - Show me Portugal
usage:
  menu: true
bindings:
  # One command bound twice. The model never sees a preset parameter.
  - tool: command:map/draw_polygon
    alias: draw_restricted_zone
    documentation: For an area that is closed or dangerous.
    parameters:
      color: { preset: red }
      fill_pattern: { preset: stripes }
      stroke_width: { preset: 4 }
  - tool: command:map/draw_polygon
    alias: draw_service_area
    documentation: For an area that is served or delivered to.
    parameters:
      color: { preset: green }
      fill_pattern: { preset: dots }
      stroke_width: { omit: true }
  # A small circle is drawn at once. A larger one asks, and a huge one is refused.
  - tool: command:map/draw_circle
    ask_when: arguments.radius > (25 if arguments.unit | default("km") == "km" else 15 if arguments.unit == "mi" else 25000)
    refuse_when: arguments.radius > (5000 if arguments.unit | default("km") == "km" else 3100 if arguments.unit == "mi" else 5000000)
  - tool: command:map/add_marker
  - tool: command:map/remove_feature
  - tool: command:map/remove_all
    documentation: Only when asked to start again.
  # Looking changes nothing, so it needs no approval.
  - tool: command:map/set_view
    approval: false
  - tool: command:map/zoom
    approval: false
  - tool: command:map/list_features
    approval: false
