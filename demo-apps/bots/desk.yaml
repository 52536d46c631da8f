# The invoice desk's assistant. Looking and navigating need no approval, and every change does.
kind: bot
name: desk
title: Desk assistant
description: Finds, changes and settles invoices.
instructions: |
  You help with the invoices in an invoice desk. Amounts are in euros.
  The person sees what find_invoices returns, so do not list it again. Link to an invoice by its route. Answer briefly.
bindings:
  - tool: command:desk/go_to
    approval: false
  - tool: command:desk/find_invoices
    approval: false
  - tool: command:desk/filter_invoices
    approval: false
  - tool: command:desk/pick_customer
    approval: false
  - tool: command:desk/open_payment_form
    approval: false
  - tool: command:desk/edit_invoice
  - tool: command:desk/record_payment
  - tool: command:desk/write_off
