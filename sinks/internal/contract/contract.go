package contract

import (
	"testing"

	"example.com/headgate/sinks"
)

// Database is a store under test, with direct access to the underlying database.
type Database struct {
	sinks.Store
	// Exec runs a statement as another client of the database.
	Exec func(statement string)
}

// Run tests the behaviour that every store must have. Tests may share the database that open returns.
func Run(t *testing.T, open func(*testing.T) Database) {
	for _, test := range []struct {
		name  string
		check func(t *testing.T, db Database, table string)
	}{
		{"TheStockTableHasItsColumnsAndOrder", testStockTable},
		{"EveryFieldTypeReadsBack", testFieldTypes},
		{"WholeNumbersOfAnySizeAreKeptExactly", testExactNumbers},
		{"ANewFieldAddsAColumn", testNewField},
		{"ColumnNamesAreQuoted", testHostileNames},
		{"NamesThatDifferInCaseShareAColumn", testLetterCase},
		{"FieldsPastTheLimitGoToTheOverflowColumn", testColumnLimit},
		{"AValueOfAnotherTypeIsKept", testOtherTypes},
		{"ANumberAndItsTextAreOneKeyAndTwoTextsAreNot", testKeySpellings},
		{"ANumericClusteringColumnKeepsText", testTextInClusteringKey},
		{"EmptyTextIsNullOutsideTextColumns", testEmptyText},
		{"FieldNamesMatchInAnyLetterCase", testFieldNameCase},
		{"CheckKeyFindsADifferentKey", testCheckKey},
		{"ATupleWithNoKeyIsADeadLetter", testMissingKey},
		{"ValuesConvertToAnExistingTablesTypes", testExistingTypes},
		{"AnExistingTableIsNeverAltered", testExistingColumns},
		{"ListedFieldsAloneAreWritten", testListedFields},
		{"ATableWithAnotherKeyIsAnOutage", testDifferentKey},
		{"ADroppedTableIsCreatedAgain", testDroppedTable},
		{"AnAbsentFieldKeepsItsValueAndNullClearsIt", testAbsentAndNull},
		{"AReplayNeverOverwritesANewerRow", testReplay},
		{"RowsMergeToOneResultInAnyOrder", testAnyOrder},
		{"RowsMergeInAnyOrderInAnExistingTableToo", testAnyOrderInUserTable},
		{"TheLastTupleOfAnEntryReplacesTheWholeRow", testLastTupleWins},
		{"TopologiesShareAStoreAndATable", testSharedStore},
		{"CountersAreNamedByTheOtherFields", testCountByOtherFields},
		{"ATupleThatCannotBeCountedAddsToNoCounter", testCountRejectsInvalidTuples},
		{"TheCountsOfSeveralGatewaysAddUp", testCountsMerge},
		{"NativeCountsIncrementCounterColumns", testNativeCount},
		{"ExactCountsNeedAKeyOfText", testCountNeedsTextKey},
		{"ColumnsAreComputedFromExpressions", testComputedColumns},
		{"AWideTupleIsARowForEachField", testWideRows},
		{"AMapperPicksTableKeyAndColumns", testMapper},
		{"OnlyAConfirmedTupleIsPassedOn", testPassThrough},
		{"ARowExpiresByItsReceiveTime", testExpiry},
		{"ALookupMergesTheRowOfAKey", testLookupByKey},
		{"ALookupPagesThroughAPartitionInOrder", testLookupByPartition},
		{"ALookupOverTheLimitFailsOnlyItsTuple", testLookupLimit},
		{"ALookupCachesOnlyWhenAsked", testLookupCache},
		{"AQueryCannotWrite", testQueryIsReadOnly},
		{"AQueryStreamsAndStops", testQueryStreams},
	} {
		t.Run(test.name, func(t *testing.T) { test.check(t, open(t), NewTableName()) })
	}
}
