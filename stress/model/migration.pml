/* One migration of the table (lib/table), with every shared access a step of its own.
 *
 * Two keys share a home. Key A starts in the old array, and B is absent. Two writers and a reader work while a
 * fourth thread migrates; the writers finish the move of their own key, so any copy may be made twice, and late.
 *
 * `truth` is what a sequential map would hold. It changes with the swap that linearizes a write.
 *
 * Each of these takes out one safeguard, and Spin must then find an error:
 *   NO_FREEZE   a word is copied without being frozen
 *   NO_SEAL     an empty slot stays open
 *   LATE_COPY   a copy overwrites a tombstone
 *   NO_CLOSE    inserts go on in an array whose entries have been counted */

#define EMPTY 0
#define SEALED 1
#define A 2
#define B 3

#define UNWRITTEN 0
#define FROZEN 1
#define REMOVED 2
#define ABSENT 0
#define FIRST 4 /* the other values are 6, 8 and 10 */
#define THAWED(word) ((word) & 14)
#define CONTENT(word) (THAWED(word) == REMOVED -> ABSENT : THAWED(word))

/* The old array is slots 0 to 2, and its successor 3 to 5. */
#define NEW 3
byte keys[6], words[6];
bool closed, has_next, promoted;
byte counted = 1, reserved, copied;

byte truth[4];
byte seen; /* a bit for each value that the reader's key has had during its call */
byte read_key;

inline probe(from, key)
{
    at = from;
    do
    :: atomic { found = keys[at] }
       if
       :: found == key || found <= SEALED -> break
       :: else -> at++
       fi
    od
}

inline move_slot(slot)
{
#ifdef NO_SEAL
    atomic { moved = (keys[slot] == EMPTY -> SEALED : keys[slot]) }
#else
    atomic { if :: keys[slot] == EMPTY -> keys[slot] = SEALED :: else fi; moved = keys[slot] }
#endif
    if
    :: moved != SEALED ->
#ifdef NO_FREEZE
       atomic { word = words[slot] }
#else
       atomic { words[slot] = words[slot] | FROZEN; word = words[slot] }
#endif
       if
       :: CONTENT(word) != ABSENT ->
          do
          :: probe(NEW, moved);
             atomic { if :: keys[at] == EMPTY -> keys[at] = moved :: else fi; found = keys[at] }
             if :: found == moved -> break :: else fi
          od;
          atomic {
              if
#ifdef LATE_COPY
              :: words[at] == REMOVED -> words[at] = THAWED(word)
#endif
              :: words[at] == UNWRITTEN -> words[at] = THAWED(word); copied++; assert(copied <= reserved)
              :: else
              fi
          }
       :: else
       fi
    :: else
    fi
}

/* Stores `value`, or removes for ABSENT, whatever the key has. */
inline write(key, value)
{
    do
    :: atomic { base = (promoted -> NEW : 0); done = false }
       if
       :: base == 0 && has_next ->
          do
          :: probe(0, key);
             place = at;
             move_slot(place);
             if :: moved == key || moved == SEALED -> break :: else fi
          od;
          base = NEW
       :: else
       fi;
       probe(base, key);
       atomic { word = (found == key -> words[at] : UNWRITTEN) }
       if
       :: found == SEALED || (word & FROZEN)
       :: else ->
          if
          :: found == EMPTY -> atomic { if :: keys[at] == EMPTY -> keys[at] = key :: else fi; found = keys[at] }
          :: else
          fi;
          if
          :: found == key ->
             inserts = CONTENT(word) == ABSENT && value != ABSENT;
             if :: inserts -> counted++ :: else fi;
#ifdef NO_CLOSE
             backs_off = false;
#else
             backs_off = inserts && base == 0 && closed;
#endif
             atomic {
                 if
                 :: !backs_off && words[at] == word ->
                    assert(CONTENT(word) == truth[key]);
                    words[at] = (value == ABSENT -> REMOVED : value);
                    truth[key] = value;
                    if :: key == read_key -> seen = seen | 1 << value / 2 :: else fi;
                    done = true
                 :: else
                 fi
             }
             if :: (done -> value == ABSENT && CONTENT(word) != ABSENT : inserts) -> counted-- :: else fi;
             /* In the library the writer starts the migration itself. */
             if :: backs_off -> has_next :: else fi
          :: else
          fi
       fi;
       if :: done -> break :: else fi
    od
}

proctype writer(byte first_key, first_value, second_key, second_value)
{
    byte base, at, place, found, word, moved;
    bool done, inserts, backs_off;
    write(first_key, first_value);
    if :: second_key != EMPTY -> write(second_key, second_value) :: else fi
}

/* table_get_by_probing(): a frozen word stands until a later array has one. */
proctype reader(byte key)
{
    byte base, at, found, word, latest;
    atomic { read_key = key; seen = 1 << truth[key] / 2; base = (promoted -> NEW : 0) }
    do
    :: probe(base, key);
       if
       :: found == EMPTY -> break
       :: found == SEALED
       :: else ->
          atomic { word = words[at]; latest = (THAWED(word) == UNWRITTEN -> latest : word) }
          if :: !(word & FROZEN) -> break :: else fi
       fi;
       assert(base == 0 && has_next);
       base = NEW
    od;
    assert(seen & 1 << CONTENT(latest) / 2)
}

proctype migrator()
{
    byte place, at, found, word, moved;
    closed = true;
    reserved = counted;
    has_next = true;
    do
    :: place < NEW -> move_slot(place); place++
    :: else -> break
    od;
    promoted = true
}

init
{
    byte at, found;
    atomic {
        keys[0] = A; words[0] = FIRST; truth[A] = FIRST;
        run migrator();
        run writer(A, ABSENT, B, 6);
        if :: run writer(A, 8, EMPTY, 0) :: run writer(B, 10, EMPTY, 0) fi;
        if :: run reader(A) :: run reader(B) fi
    }
    _nr_pr == 1;
    probe(NEW, A);
    assert(CONTENT(words[at]) == truth[A]);
    probe(NEW, B);
    assert(CONTENT(words[at]) == truth[B])
}
