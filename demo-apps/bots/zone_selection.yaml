kind: chain
name: zone_selection
title: Draw a zone around the selection
description: Reads the rows that are selected in the incident table, plots them and draws a circle around them.
inputs:
  - { name: color, choices: [blue, red, green, orange], default: red }
steps:
  - name: rows
    tool: command:incidents/list_rows
    arguments: { which: selected }
    approval: false
  - name: plotted
    tool: command:map/plot_rows
    arguments: { rows: "{{ rows }}", label: "{{ user_input or none }}" }
    approval: false
  - name: zone
    tool: command:map/draw_circle
    arguments: { place: "{{ plotted.zone.place }}", radius: "{{ plotted.zone.radius }}", color: "{{ color }}" }
