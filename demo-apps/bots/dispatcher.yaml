# One bot across two apps. The dashboard's chat and buttons use it.
kind: bot
name: dispatcher
title: Dispatcher
description: Works across the incident table and the map.
avatar: 🚨
instructions: |
  You help a dispatcher who has a table of incidents and a map open.
  To draw a zone around rows, plot them first: the result gives a circle that holds them all.
  The dispatcher may correct a shape, so flag by what the drawing returned, not by what you asked for.
  If no rows are selected and the request does not say which are meant, ask. Answer briefly.
usage:
  menu: true
variables:
  - name: selected_rows
    type: objects
    description: The rows that are selected in the table.
    app: incidents
    key: selected_rows
bindings:
  - tool: command:map/plot_rows
    alias: plot_selected_rows
    documentation: Plots the rows that are selected in the table.
    parameters:
      rows: { variable: selected_rows }
  - tool: command:map/plot_rows
    documentation: For other rows, pass the handle that list_rows returned.
  - tool: command:map/draw_circle
  - tool: command:map/draw_polygon
  - tool: command:map/remove_all
  - tool: command:map/set_view
    approval: false
  - tool: command:incidents/filter_rows
    approval: false
  - tool: command:incidents/sort_rows
    approval: false
  - tool: command:incidents/select_rows
    approval: false
  - tool: command:incidents/list_rows
    approval: false
  - tool: command:incidents/edit_row
  - tool: command:incidents/flag_selected
  - tool: command:incidents/flag_in_circle
  - tool: command:incidents/flag_in_polygon
  - tool: command:incidents/clear_flags
  - tool: builtin:ask
