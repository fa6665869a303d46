// Package control is the protocol by which people and workers agree on a bus's runs. They meet only in the database,
// so a command, a page and any number of worker processes need no connection to one another.
//
// People record what they want: [Start], [Stop] and [RequestRun]. Workers notice it within a second, or at once by a
// notification, and answer with [Join] and [Leave]:
//
//	             Start, or a schedule is due,            a worker joins
//	             or RequestRun
//	no open run ----------------------------> requested ---------------> taken
//	     ^                                        | Stop                   | Stop
//	     |                                        v                        v
//	     +---------------------------------- closed <------------------ stopping
//	                                               the last worker leaves,
//	                                               or every lease has run out
//
// A bus has at most one open run. Every serving process joins a continuous run, and only one takes any other kind.
// Closing a run revokes all claims on its partitions, so a worker that was only frozen cannot write afterwards.
//
// Every change is made under the bus's row lock. Whoever takes that lock first closes a run whose workers have all
// died, so no background job is needed for that.
//
// # Pauses
//
// "Stop, apply, start again" ([Interrupt]) never changes the wanted state. It pauses the bus: the open run is asked to
// stop, no worker joins another, and the bus's row notes whether a scheduled or single run was cut short. The change
// and the end of the pause commit together, and such a run is then opened again. One that was in a process of its own
// ([JoinAlone]) goes back to that process.
//
// A pause is a lease that its holder renews. If the holder dies, whoever next takes the bus's lock after the lease has
// run out ends the pause in the same way, and journals that the change was not made. Every supervisor looks for such
// pauses ([EndLapsedPause]). [Stop] during a pause clears both the wanted state and the noted run,
// so the bus stays stopped.
package control
