openapi: 3.0.3
info:
  title: Bücher Library
  version: "1"
servers:
  - url: https://{region}.library.test/v1/
    variables:
      region: { default: eu }
security:
  - key: []
paths:
  /books:
    get:
      operationId: listBooks
      summary: List the books.
      parameters:
        - { name: tags, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: year, in: query, schema: { type: integer, minimum: 0, exclusiveMinimum: true } }
        - { name: country, in: query, schema: { type: string, enum: [NO, SE] } }
        - { name: X-Key, in: header, schema: { type: string } }
      responses:
        200:
          description: The books.
          content:
            application/json:
              example: [{ title: Emma, added: 2026-01-02 }]
  /books/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    put:
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Book" }
  /covers:
    post:
      requestBody:
        content:
          multipart/form-data: {}
  /authors:
    get:
      parameters:
        - $ref: shared.yaml#/Page
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Key }
  parameters:
    Id: { name: id, in: path, required: true, description: The book's number., schema: { type: integer } }
  schemas:
    Stamped:
      required: [added]
      properties:
        added: { type: string, readOnly: true }
        id: { type: string }
    Book:
      allOf:
        - $ref: "#/components/schemas/Stamped"
        - required: [title]
          properties:
            title: { type: string }
            note: { type: string, nullable: true }
            sequel: { $ref: "#/components/schemas/Book" }
