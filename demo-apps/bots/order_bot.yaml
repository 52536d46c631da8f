# A bot with states. The refund is offered only after payment, and staff approve it.
kind: bot
name: order_bot
title: Order bot
description: Takes orders for coffee beans, and passes refunds to staff.
avatar: ☕
instructions: |
  You take orders for a shop that sells espresso, filter and decaf beans at €12 a bag. Write short, plain messages.
  {% if order %}The customer's order has the number {{ order }}, and it is {{ state }}.{% endif %}
  {% if state == "placed" %}It has not been paid for, so it can be cancelled but not refunded.{% endif %}
prompts:
  - Two bags of espresso, please
  - I want a refund, the bags were torn
retention: 7d
usage:
  origins: ["http://localhost:*", "http://127.0.0.1:*"]
states: [browsing, placed, paid, refunded, cancelled]
state_on: { type: order, property: status, variable: order }
variables:
  - { name: order, description: The number of the order. }
bindings:
  - tool: action:place_order
    next_state: placed
    sets: { order: "{{ result.edits[0].key }}" }
    tell_model: "Order {{ order }} is placed. The total to pay is €{{ arguments.bags * 12 }}."
  - tool: action:open_order
    approval: false
    states: [browsing, paid, refunded, cancelled]
    sets: { order: "{{ arguments.order }}" }
  - tool: action:cancel_order
    parameters: { order: { variable: order } }
    states: [placed]
    next_state: cancelled
  - tool: action:mark_paid
    parameters: { order: { variable: order } }
    approval: false
    model_may_call: false
    roles: [staff]
    states: [placed]
    next_state: paid
    tell_model: The payment for order {{ order }} has arrived. Thank the customer.
  - tool: action:refund_order
    parameters: { order: { variable: order } }
    approver: staff
    states: [paid]
    next_state: refunded
