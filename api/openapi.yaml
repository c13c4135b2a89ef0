openapi: 3.1.0
info:
  description: A request is accepted or refused whole, and a 2xx means that its events
    are on disk.
  title: Headgate
  version: "1"
paths:
  /activity:
    post:
      parameters:
        - $ref: '#/components/parameters/TraceParent'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - $ref: '#/components/schemas/Activity'
                - items:
                    $ref: '#/components/schemas/Activity'
                  type: array
          application/x-ndjson:
            schema:
              $ref: '#/components/schemas/Activity'
        required: true
      responses:
        "201":
          $ref: '#/components/responses/Stored'
        "400":
          $ref: '#/components/responses/BadRequest'
        "403":
          $ref: '#/components/responses/Forbidden'
        "404":
          $ref: '#/components/responses/NotFound'
        "408":
          $ref: '#/components/responses/RequestTimeout'
        "409":
          $ref: '#/components/responses/Conflict'
        "413":
          $ref: '#/components/responses/RequestEntityTooLarge'
        "415":
          $ref: '#/components/responses/UnsupportedMediaType'
        "422":
          $ref: '#/components/responses/UnprocessableEntity'
        "503":
          $ref: '#/components/responses/ServiceUnavailable'
        default:
          $ref: '#/components/responses/Other'
      summary: Store activities
  /activity.json:
    post:
      parameters:
        - $ref: '#/components/parameters/TraceParent'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - $ref: '#/components/schemas/Activity'
                - items:
                    $ref: '#/components/schemas/Activity'
                  type: array
          application/x-ndjson:
            schema:
              $ref: '#/components/schemas/Activity'
        required: true
      responses:
        "201":
          $ref: '#/components/responses/Stored'
        "400":
          $ref: '#/components/responses/BadRequest'
        "403":
          $ref: '#/components/responses/Forbidden'
        "404":
          $ref: '#/components/responses/NotFound'
        "408":
          $ref: '#/components/responses/RequestTimeout'
        "409":
          $ref: '#/components/responses/Conflict'
        "413":
          $ref: '#/components/responses/RequestEntityTooLarge'
        "415":
          $ref: '#/components/responses/UnsupportedMediaType'
        "422":
          $ref: '#/components/responses/UnprocessableEntity'
        "503":
          $ref: '#/components/responses/ServiceUnavailable'
        default:
          $ref: '#/components/responses/Other'
      summary: Store activities
  /activity.ndjson:
    post:
      parameters:
        - $ref: '#/components/parameters/TraceParent'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - $ref: '#/components/schemas/Activity'
                - items:
                    $ref: '#/components/schemas/Activity'
                  type: array
          application/x-ndjson:
            schema:
              $ref: '#/components/schemas/Activity'
        required: true
      responses:
        "201":
          $ref: '#/components/responses/Stored'
        "400":
          $ref: '#/components/responses/BadRequest'
        "403":
          $ref: '#/components/responses/Forbidden'
        "404":
          $ref: '#/components/responses/NotFound'
        "408":
          $ref: '#/components/responses/RequestTimeout'
        "409":
          $ref: '#/components/responses/Conflict'
        "413":
          $ref: '#/components/responses/RequestEntityTooLarge'
        "415":
          $ref: '#/components/responses/UnsupportedMediaType'
        "422":
          $ref: '#/components/responses/UnprocessableEntity'
        "503":
          $ref: '#/components/responses/ServiceUnavailable'
        default:
          $ref: '#/components/responses/Other'
      summary: Store activities
  /events/{name}:
    post:
      parameters:
        - in: path
          name: name
          required: true
          schema:
            minLength: 1
            type: string
        - $ref: '#/components/parameters/TraceParent'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - type: object
                - items:
                    type: object
                  type: array
          application/x-ndjson:
            schema:
              type: object
        required: true
      responses:
        "201":
          $ref: '#/components/responses/Stored'
        "400":
          $ref: '#/components/responses/BadRequest'
        "403":
          $ref: '#/components/responses/Forbidden'
        "404":
          $ref: '#/components/responses/NotFound'
        "408":
          $ref: '#/components/responses/RequestTimeout'
        "409":
          $ref: '#/components/responses/Conflict'
        "413":
          $ref: '#/components/responses/RequestEntityTooLarge'
        "415":
          $ref: '#/components/responses/UnsupportedMediaType'
        "422":
          $ref: '#/components/responses/UnprocessableEntity'
        "503":
          $ref: '#/components/responses/ServiceUnavailable'
        default:
          $ref: '#/components/responses/Other'
      summary: Store any JSON objects under a name
  /healthz:
    get:
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: Yes.
        "503":
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Answers while the process is up
  /readyz:
    get:
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: Yes.
        "503":
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Answers 200 while events are being accepted
components:
  parameters:
    IdempotencyKey:
      description: A repeat with the same key gets the first reply again, and stores
        nothing.
      in: header
      name: Idempotency-Key
      schema:
        maxLength: 255
        minLength: 1
        type: string
    TraceParent:
      description: W3C trace context, which follows the events into logs and HTTP
        calls. One that is not valid is ignored.
      in: header
      name: traceparent
      schema:
        type: string
  responses:
    BadRequest:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The body is empty, cut short, nested too deeply or not JSON.
    Conflict:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: An earlier request with this Idempotency-Key is still being stored.
    Forbidden:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The request came from a web page that cors does not list, or from
        afar to a route that is not public.
    NotFound:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: A parameter in the path is empty or unknown.
    Other:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The handler refused the request, or failed.
    RequestEntityTooLarge:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The body has too many bytes or events.
    RequestTimeout:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The body came too slowly.
    ServiceUnavailable:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The server cannot take events now. Try again after Retry-After.
    Stored:
      description: The events are on disk.
      headers:
        Headgate-Count:
          description: The number of events.
          schema:
            type: integer
        Headgate-Duplicates:
          description: The number of items that were stored before, if any were.
          schema:
            type: integer
        Headgate-Id:
          description: The first event's id, if there was one.
          schema:
            format: uuid
            type: string
        Headgate-Rejected:
          description: The number of items that became dead letters, if any did.
          schema:
            type: integer
        Idempotent-Replayed:
          description: This is the reply to an earlier request.
          schema:
            type: boolean
    UnprocessableEntity:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: Some item is not valid, or the Idempotency-Key was used for another
        request. Nothing was stored.
    UnsupportedMediaType:
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
      description: The content type, charset or encoding is not supported.
  schemas:
    Activity:
      properties:
        actor:
          description: Who acted. A list stands for its first item, and an object
            for its id, else its name.
          items: {}
          type:
            - string
            - number
            - object
            - array
            - "null"
        object:
          description: What they did it to.
          items: {}
          type:
            - string
            - number
            - object
            - array
            - "null"
        published:
          description: A time with its zone, such as 2026-03-04T05:06:07Z, or seconds,
            milliseconds, microseconds or nanoseconds since 1970.
          type:
            - string
            - number
        target:
          description: Where it went.
          items: {}
          type:
            - string
            - number
            - object
            - array
            - "null"
        type:
          description: Stands for verb, as in Activity Streams 2.
          items: {}
          type:
            - string
            - number
            - object
            - array
            - "null"
        verb:
          description: What they did. Required unless type is given.
          items: {}
          type:
            - string
            - number
            - object
            - array
            - "null"
      required:
        - actor
      type: object
    Fault:
      properties:
        cause:
          minLength: 1
          type: string
        field:
          description: The path to the field, such as lines[0].sku.
          type: string
        item:
          description: The item's place in the body, from 1.
          type: integer
      required:
        - cause
      type: object
    Problem:
      properties:
        detail:
          description: What was wrong.
          minLength: 1
          type: string
        errors:
          description: The first 20 faults in the body.
          items:
            $ref: '#/components/schemas/Fault'
          type: array
        status:
          type: integer
        title:
          description: The name of the status.
          minLength: 1
          type: string
      required:
        - detail
        - status
        - title
      type: object
