openapi: 3.0.3
servers:
  - url: /{version}
    variables: {version: {default: v1}}
paths:
  /orders/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getOrder
      summary: 查询订单
      parameters:
        - {name: id, in: query, schema: {type: integer}}
        - {name: country, in: query, schema: {enum: [NO, SE], default: 2024-01-31}}
        - {name: filter, in: query, schema: {type: object}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: x-rapidapi-key, in: header, required: true}
        - {name: key, in: query, required: true}
    delete: {}
  /orders:
    post:
      operationId: createOrder
      requestBody:
        required: true
        content:
          application/xml: {}
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
  /login:
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded: {}
  /scans:
    post:
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {scan: {type: string, format: binary}, note: {type: string}}}
    put:
      requestBody:
        content:
          application/pdf: {}
components:
  parameters:
    Id: {name: id, in: path, schema: {type: string}}
  schemas:
    Order:
      type: object
      required: [id, title]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Order"}}
