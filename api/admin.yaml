openapi: 3.1.0
info:
  description: 'With Accept: application/x-ndjson, a reply is lines of {progress:
    [done, total]} and then {result} or {problem}.'
  title: Headgate admin API
  version: "1"
paths:
  /api/backup:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Backup'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BackedUp'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Copy the data directory while the gateway runs
  /api/components:
    post:
      requestBody:
        content:
          application/json:
            schema:
              properties: {}
              type: object
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/Described'
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: List the catalogue
  /api/dead/drop:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeadDrop'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Delete dead letters
  /api/dead/list:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeadList'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetters'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: List dead letters
  /api/dead/redrive:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeadRedrive'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Redriven'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Give dead letters to their bolts again
  /api/deploy:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Deploy'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Source'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Write a topology's file, and swap it in
  /api/draft:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Draft'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drafted'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Edit and check a topology's YAML
  /api/drain:
    post:
      requestBody:
        content:
          application/json:
            schema:
              properties: {}
              type: object
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Stop accepting, and exit once all is delivered
  /api/forget:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Forget'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Delete a removed topology's checkpoint
  /api/inspect:
    post:
      requestBody:
        content:
          application/json:
            schema:
              properties: {}
              type: object
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Overview'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: List the topologies, with each bolt's counts
  /api/pause:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Target'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Stop a topology until it is resumed
  /api/reload:
    post:
      requestBody:
        content:
          application/json:
            schema:
              properties: {}
              type: object
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Read the configuration again, and swap what has changed
  /api/replay:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Replay'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Replayed'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Write retained entries again
  /api/reset:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reset'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Delete a bolt's state, or a whole checkpoint
  /api/resume:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Target'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Let a paused topology go on
  /api/routes:
    post:
      requestBody:
        content:
          application/json:
            schema:
              properties: {}
              type: object
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Routes'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Describe the routes
  /api/search:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Search'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Found'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Say what has become of an event
  /api/send:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Request'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reply'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Send an event to a route
  /api/skip:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Skip'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Move a cursor past entries
  /api/source:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Target'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Source'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Read a topology's file
  /api/status:
    post:
      requestBody:
        content:
          application/json:
            schema:
              properties: {}
              type: object
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Say whether all that was accepted is being stored
  /api/tap:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Tap'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sample'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Sample a stream for a second
  /api/try:
    post:
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Try'
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Result'
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: The request was refused, or failed.
      security:
        - token: []
      summary: Run a draft on recent events, with no effects
components:
  schemas:
    BackedUp:
      properties:
        end:
          description: It holds the retained entries before this position.
          type: integer
        lost:
          description: Entries that are damaged in the log, and so are not in it.
          items:
            $ref: '#/components/schemas/Range'
          type: array
        path:
          type: string
      type: object
    Backup:
      properties:
        to:
          description: The absolute path, on the gateway's machine, of a directory
            that is new or empty.
          minLength: 1
          type: string
      required:
        - to
      type: object
    BoltView:
      properties:
        busy_seconds:
          description: The time that its tasks have spent on tuples.
          type: number
        dead:
          type: integer
        emitted:
          type: integer
        error:
          description: Its last.
          type: string
        executed:
          type: integer
        failed:
          description: Failed attempts, in outages too.
          type: integer
        inputs:
          items:
            $ref: '#/components/schemas/InputView'
          type: array
        missing_fields:
          description: The fields that it reads and that no recent tuple had.
          items:
            $ref: '#/components/schemas/MissingField'
          type: array
        name:
          type: string
        outputs:
          items:
            $ref: '#/components/schemas/StreamView'
          type: array
        parallelism:
          type: integer
        queued:
          description: How full its fullest queue is. At 1 those before it wait.
          type: number
        spout:
          type: boolean
        stateful:
          type: boolean
        use:
          type: string
      type: object
    Change:
      properties:
        done:
          type: boolean
        summary:
          type: string
      type: object
    Component:
      properties:
        description:
          type: string
        inputs:
          items:
            $ref: '#/components/schemas/Port'
          type: array
        kind:
          description: handler, spout or bolt.
          type: string
        label:
          type: string
        name:
          type: string
        outputs:
          items:
            $ref: '#/components/schemas/Port'
          type: array
        properties:
          items:
            $ref: '#/components/schemas/Property'
          type: array
        pure:
          description: It has no effect but its emissions.
          type: boolean
      type: object
    DeadDrop:
      properties:
        bolt:
          type: string
        error:
          description: Text in the error, in any letter case.
          type: string
        id:
          description: The id of the tuple or of its entry.
          type: string
        since:
          description: The earliest time of failure.
          format: date-time
          type: string
        topology:
          type: string
        until:
          description: The time before which it failed.
          format: date-time
          type: string
        "yes":
          description: Make the change. Otherwise it is only described.
          type: boolean
      type: object
    DeadLetter:
      properties:
        bolt:
          type: string
        error:
          type: string
        payload: {}
      type: object
    DeadLetter2:
      properties:
        bolt:
          type: string
        entry:
          description: The id of the entry that it came from.
          type: string
        error:
          type: string
        failed:
          format: date-time
          type: string
        id:
          type: string
        partition:
          description: Absent for a topology that reads the log.
          type: integer
        payload: {}
        stream:
          type: string
        topology:
          type: string
      type: object
    DeadLetters:
      properties:
        letters:
          items:
            $ref: '#/components/schemas/DeadLetter2'
          type: array
        total:
          description: How many match.
          type: integer
      type: object
    DeadList:
      properties:
        bolt:
          type: string
        error:
          description: Text in the error, in any letter case.
          type: string
        id:
          description: The id of the tuple or of its entry.
          type: string
        limit:
          description: 'The most to list: 100 if not given. They also end after 32
            MiB.'
          type: integer
        since:
          description: The earliest time of failure.
          format: date-time
          type: string
        topology:
          type: string
        until:
          description: The time before which it failed.
          format: date-time
          type: string
      type: object
    DeadRedrive:
      properties:
        bolt:
          type: string
        error:
          description: Text in the error, in any letter case.
          type: string
        from_entry:
          description: Run the bolts before it again too, on the original entry.
          type: boolean
        id:
          description: The id of the tuple or of its entry.
          type: string
        since:
          description: The earliest time of failure.
          format: date-time
          type: string
        topology:
          type: string
        until:
          description: The time before which it failed.
          format: date-time
          type: string
      type: object
    Deploy:
      properties:
        revision:
          description: That of the source from which the text was made. Absent for
            a new topology.
          type: string
        text:
          minLength: 1
          type: string
        topology:
          minLength: 1
          type: string
      required:
        - text
        - topology
      type: object
    Described:
      properties:
        components:
          items:
            $ref: '#/components/schemas/Component'
          type: array
        label:
          type: string
        name:
          type: string
        version:
          type: string
      type: object
    DiskStatus:
      properties:
        bytes:
          description: What the log takes.
          type: integer
        full_in_seconds:
          description: When the backlog will have filled the log, at its rate so far.
          type: number
        room:
          description: By how much it may grow, under the budget and the reserve.
          type: integer
      type: object
    Draft:
      properties:
        model:
          description: If given, the content to which the text is first changed. Its
            comments stay.
        text:
          description: Its YAML.
          type: string
        topology:
          minLength: 1
          type: string
      required:
        - topology
      type: object
    Drafted:
      properties:
        bolts:
          description: Its graph, if it has no mistake.
          items:
            $ref: '#/components/schemas/BoltView'
          type: array
        diff:
          description: From the file on disk, as a unified diff.
          type: string
        errors:
          description: What a deploy would be refused for.
          items:
            type: string
          type: array
        model:
          description: The text as JSON, with its keys in order. Absent if it is not
            YAML.
        text:
          type: string
      type: object
    Fate:
      properties:
        state:
          description: waiting, done or dead; or before, if the topology began after
            it.
          type: string
        topology:
          type: string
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
    FieldView:
      properties:
        name:
          type: string
        type:
          type: string
      type: object
    Forget:
      properties:
        topology:
          minLength: 1
          type: string
        "yes":
          description: Make the change. Otherwise it is only described.
          type: boolean
      required:
        - topology
      type: object
    Found:
      properties:
        payload: {}
        received:
          format: date-time
          type: string
        retained:
          description: The log has it. If not, only its dead letters can be known.
          type: boolean
        stream:
          type: string
        topologies:
          description: Those that read its stream, or have dead letters of it.
          items:
            $ref: '#/components/schemas/Fate'
          type: array
      type: object
    InputView:
      properties:
        fields:
          items:
            type: string
          type: array
        grouping:
          type: string
        stream:
          type: string
      type: object
    MissingField:
      properties:
        bolt:
          type: string
        field:
          type: string
        suggestion:
          description: A field with a similar name that a recent tuple had.
          type: string
      type: object
    Overview:
      properties:
        clusters:
          description: Those of Kafka.
          items:
            type: string
          type: array
        destinations:
          items:
            type: string
          type: array
        programs:
          items:
            type: string
          type: array
        stores:
          items:
            type: string
          type: array
        streams:
          description: Those of the routes.
          items:
            $ref: '#/components/schemas/StreamView'
          type: array
        topologies:
          items:
            $ref: '#/components/schemas/TopologyView'
          type: array
        writable:
          description: Topology files can be written.
          type: boolean
      type: object
    PartitionStatus:
      properties:
        dead_letters:
          type: integer
        error:
          type: string
        lag:
          description: The offsets from there to the partition's end.
          type: integer
        offset:
          description: The first whose results are not all out.
          type: integer
        partition:
          type: integer
        state:
          description: restoring, or as for a topology.
          type: string
      type: object
    Port:
      properties:
        description:
          type: string
        key:
          type: string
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
    Property:
      properties:
        choices:
          items:
            type: string
          type: array
        default:
          type: string
        description:
          type: string
        label:
          type: string
        members:
          description: The keys of an object.
          items:
            $ref: '#/components/schemas/Property'
          type: array
        name:
          type: string
        of:
          $ref: '#/components/schemas/Shape'
          description: The values of a list or a mapping. One value may stand for
            a list of one.
        required:
          type: boolean
        type:
          description: text, integer, number, boolean, duration, list, mapping, object
            or any.
          type: string
      type: object
    Range:
      properties:
        from:
          type: integer
        to:
          type: integer
      type: object
    Redriven:
      properties:
        left:
          description: How many cannot be redriven, and stay.
          type: integer
        redriven:
          description: How many were queued. One that fails again is a dead letter
            again.
          type: integer
        why:
          description: The reason for the first of those.
          type: string
      type: object
    Replay:
      properties:
        http:
          description: 'Also repeat the calls to the outside: those of http and kafka
            bolts.'
          type: boolean
        since:
          description: The receive time of the first entry.
          format: date-time
          type: string
        topology:
          minLength: 1
          type: string
      required:
        - since
        - topology
      type: object
    Replayed:
      properties:
        entries:
          description: How many entries, of any stream, it went through.
          type: integer
        error:
          description: The first of their errors.
          type: string
        failed:
          description: How many tuples failed. No dead letter is kept of them.
          type: integer
        oldest:
          description: The time of the oldest retained entry, if entries that were
            asked for may be gone.
          format: date-time
          type: string
        ran:
          description: The bolts that wrote or called again.
          items:
            type: string
          type: array
        restated:
          description: The counts whose totals are all written again.
          items:
            type: string
          type: array
        skipped:
          description: The bolts that could not run without repeating an effect, or
            that follow one.
          items:
            type: string
          type: array
        waiting:
          description: Those totals wait until the topology runs.
          type: boolean
      type: object
    Reply:
      properties:
        body:
          type: string
        id:
          description: Of the first entry.
          type: string
        status:
          type: integer
      type: object
    Request:
      properties:
        body:
          type: string
        headers:
          additionalProperties:
            type: string
          type: object
        method:
          description: POST if not given.
          type: string
        path:
          minLength: 1
          type: string
      required:
        - path
      type: object
    Reset:
      properties:
        bolt:
          type: string
        oldest:
          description: With no bolt, start again at the oldest retained entry instead
            of the log's end.
          type: boolean
        topology:
          minLength: 1
          type: string
        "yes":
          description: Make the change. Otherwise it is only described.
          type: boolean
      required:
        - topology
      type: object
    Result:
      properties:
        dead:
          items:
            $ref: '#/components/schemas/DeadLetter'
          type: array
        streams:
          additionalProperties:
            items: {}
            type: array
          description: The tuples of each stream.
          type: object
        stubbed:
          description: The bolts that were not run. They passed their tuples on.
          items:
            type: string
          type: array
        tables:
          additionalProperties:
            items: {}
            type: array
          description: The rows that would be written.
          type: object
      type: object
    RouteView:
      properties:
        method:
          type: string
        path:
          type: string
        query:
          type: boolean
        streams:
          items:
            $ref: '#/components/schemas/StreamView'
          type: array
      type: object
    Routes:
      properties:
        openapi:
          description: Their document, which has the schemas.
        routes:
          items:
            $ref: '#/components/schemas/RouteView'
          type: array
      type: object
    Sample:
      properties:
        more:
          description: There were others.
          type: boolean
        tuples:
          items:
            $ref: '#/components/schemas/Tapped'
          type: array
      type: object
    Search:
      properties:
        id:
          description: Its entry's id, as in Headgate-Id.
          minLength: 1
          type: string
      required:
        - id
      type: object
    Shape:
      properties:
        choices:
          items:
            type: string
          type: array
        members:
          description: The keys of an object.
          items:
            $ref: '#/components/schemas/Property'
          type: array
        of:
          $ref: '#/components/schemas/Shape'
          description: The values of a list or a mapping. One value may stand for
            a list of one.
        type:
          description: text, integer, number, boolean, duration, list, mapping, object
            or any.
          type: string
      type: object
    Skip:
      properties:
        all:
          description: Skip the whole backlog.
          type: boolean
        to:
          description: The position in the log of the first entry to keep.
          type: integer
        topology:
          minLength: 1
          type: string
        "yes":
          description: Make the change. Otherwise it is only described.
          type: boolean
      required:
        - topology
      type: object
    Source:
      properties:
        editable:
          description: False for a topology from Go, for a consumer, and in a directory
            that is read-only.
          type: boolean
        history:
          description: What the last 20 deploys replaced, the latest first.
          items:
            $ref: '#/components/schemas/Version'
          type: array
        revision:
          description: A deploy must name it, and is refused if the file has changed
            since.
          type: string
        text:
          type: string
      type: object
    Status:
      properties:
        accepted:
          description: The events that routes have taken since the start.
          type: integer
        disk:
          $ref: '#/components/schemas/DiskStatus'
        end:
          description: The position that the next entry will get.
          type: integer
        oldest:
          description: The position of the oldest retained entry.
          type: integer
        refusing:
          description: Why events are not accepted.
          type: string
        rejected:
          description: Why the last change to the files was refused.
          type: string
        running:
          type: boolean
        topologies:
          items:
            $ref: '#/components/schemas/TopologyStatus'
          type: array
      type: object
    StreamView:
      properties:
        fields:
          items:
            $ref: '#/components/schemas/FieldView'
          type: array
        name:
          type: string
      type: object
    Tap:
      properties:
        limit:
          description: 'The most tuples: 20 if not given, and 1,000 at most.'
          type: integer
        stream:
          minLength: 1
          type: string
        topology:
          description: The topology whose bolt emits it. Absent for a stream in the
            log.
          type: string
      required:
        - stream
      type: object
    Tapped:
      properties:
        entry:
          type: string
        payload:
          description: Past 64 KiB, the start of its JSON as text.
        received:
          format: date-time
          type: string
      type: object
    Target:
      properties:
        topology:
          minLength: 1
          type: string
      required:
        - topology
      type: object
    TopologyStatus:
      properties:
        backlog:
          description: Entries of any stream from the cursor to the log's end; or
            the lag of the partitions held.
          type: integer
        cursor:
          type: integer
        dead_letters:
          type: integer
        error:
          description: Why it waits, or else its last error.
          type: string
        held:
          description: The partitions that this worker runs.
          items:
            $ref: '#/components/schemas/PartitionStatus'
          type: array
        missing_fields:
          description: The fields that its bolts read and that no recent tuple had.
          items:
            $ref: '#/components/schemas/MissingField'
          type: array
        name:
          type: string
        oldest:
          description: When the entry at the cursor was received.
          format: date-time
          type: string
        partitions:
          description: How many its group has among all workers. Absent for a topology
            that reads the log.
          type: integer
        state:
          description: running, waiting, paused, damaged, removed or stopped.
          type: string
      type: object
    TopologyView:
      properties:
        bolts:
          description: Its spouts, and then its bolts in graph order.
          items:
            $ref: '#/components/schemas/BoltView'
          type: array
        consumer:
          description: It is a consumer of headgate.yaml.
          type: boolean
        file:
          description: Absent for one from Go, and for a consumer.
          type: string
        name:
          type: string
        query:
          description: It answers queries, and has no cursor.
          type: boolean
      type: object
    Try:
      properties:
        events:
          description: 'How many of the latest entries on its streams: 50 if not given,
            and 1,000 at most.'
          type: integer
        text:
          type: string
        topology:
          minLength: 1
          type: string
      required:
        - topology
      type: object
    Version:
      properties:
        replaced:
          format: date-time
          type: string
        text:
          type: string
      type: object
  securitySchemes:
    token:
      description: The data directory's admin.token.
      scheme: bearer
      type: http
